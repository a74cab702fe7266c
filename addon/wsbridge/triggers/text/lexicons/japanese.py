"""The Japanese lexicon."""

from wsbridge.triggers.text.lexicon import Lexicon

JAPANESE = Lexicon(
    openers="ねえ, あの, はい",
    closers="ください, 下さい, お願い, お願いします",
    hesitations="えーと, えっと, えー",
    conjunctions="そして, それから",
    correction_markers="じゃなくて, ではなく",
    retractions="キャンセル, やっぱりやめて, やっぱりいい",
    interrogatives="か, くれ, もらえ, ください, いい, てる, いる, 何, どう, どこ, いつ",
    contrasts=("オン, オフ", "つけて, 消して", "開けて, 閉めて", "上げて, 下げて"),
    security_rules=(
        ("解錠|開錠|アンロック",),
        (
            "開|あけ|解除|外し|オープン",
            "ドア|扉|玄関|門|ゲート|ガレージ|車庫|シャッター|鍵|カギ|ロック",
        ),
        ("解除|オフ|切", "警備|警報|防犯|セキュリティ|アラーム"),
    ),
    clock_words="時",
)
