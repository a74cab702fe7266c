"""The Spanish lexicon."""

from wsbridge.triggers.text.lexicon import Lexicon

SPANISH = Lexicon(
    openers="ok, okay, vale, bueno, oye, pues, y, puedes, podrías",
    closers="gracias, ahora",
    politeness_markers="por favor, porfa",
    hesitations="eh, em, mm, ah",
    articles="el, la, los, las",
    conjunctions="y, y luego, luego, y después, después",
    correction_markers="quiero decir, digo, perdón, mejor dicho, o sea, mejor, no",
    interrogatives="puedes, puede, podrías, por favor, es, está, están, hay, qué, cuál, quién, "
    "cuándo, dónde, cómo, cuánto, cuántos, cuántas",
    qualifiers="si, cuando, en cuanto, después, antes, solo, pero, dijo, dice",
    unfinished="no, nunca, que, dijo, dice",
    negations="no, nunca, jamás, ni",
    negation_scope_words="necesito, quiero, hay, tu, su, más",
    negative_determiners="sin, ninguna, ningún",
    trailing_negations="no es, no hace falta",
    exceptions="sin, excepto",
    contrasts=(
        "enciende, apaga, prende",
        "encender, apagar, prender",
        "abre, cierra",
        "abrir, cerrar",
        "bloquea, desbloquea",
        "activa, desactiva",
        "activar, desactivar",
        "sube, baja",
        "más, menos",
        "siguiente, anterior",
        "izquierda, derecha",
        "arriba, abajo",
        "interior, exterior",
        "segundos, minutos, horas",
        "rojo, verde, azul, amarillo, blanco, naranja, rosa",
        "cocina, oficina, salón, sala, dormitorio, baño, comedor, pasillo, garaje, jardín, piscina",
        "fecha, hora",
        "caliente, frío",
        "día, noche",
        "puerta, portón, ventana",
    ),
    reversing_prefixes="des, de, in, re",
    security_rules=(
        (r"\bdes(bloque|arm|tranc|trab|cerroj)",),
        (
            r"\b([aá]br[aei]|apertura|quita|sub[aei]|levant)",
            r"\b(puertas?|port([oó]n|al)|gara[jg]e|cochera|verja|reja|cancela)\b"
            r"|\bcerr(adura|ojo)\b",
        ),
        (r"\b(desactiv|desconect|apag|quit)", r"\balarma"),
    ),
    point_words="punto",
    half_suffixes="y medio, y media",
    unit_quantities=(("media", 0.5), ("medio", 0.5)),
    clock_words="y, horas, en punto",
    spelling_variants=("&, y", "+, más, plus"),
    phonetic_rules=(
        ("ll", "i"),
        ("v", "b"),
        (r"^h", ""),
    ),
)
