"""The Maltese lexicon. It has no security rules, so every trigger is security-sensitive."""

from wsbridge.triggers.text.lexicon import Lexicon

MALTESE = Lexicon(
    openers="ok, okay, mela, u",
    closers="grazzi, grazzi ħafna, issa",
    politeness_markers="jekk jogħġbok",
    hesitations="em, hm, hmm",
    articles="il, l",
    conjunctions="u, u mbagħad, imbagħad",
    correction_markers="skużani, anzi, le",
    retractions="ikkanċella, insa",
    interrogatives="tista, jogħġbok, xi, min, meta, fejn, kif, kemm, liema, għaliex",
    qualifiers="jekk, meta, wara, qabel, biss, imma, qal, qalet",
    unfinished="ma, mhux, qatt, li, jekk, għax, imma, jew, qal, qalet",
    yes_and_no=("iva", "le"),
    negations="ma, le, mhux, qatt, tiftaħx, tagħlaqx, tixgħelx, titfix",
    negative_determiners="mingħajr, bla",
    exceptions="mingħajr, ħlief",
    contrasts=("ixgħel, itfi", "iftaħ, agħlaq, sakkar", "fuq, isfel", "sekondi, minuti, sigħat"),
)
