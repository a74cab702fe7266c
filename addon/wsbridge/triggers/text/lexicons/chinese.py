"""The Chinese lexicon."""

from wsbridge.triggers.text.lexicon import Lexicon

CHINESE = Lexicon(
    openers="请, 麻烦, 帮我, 那个",
    closers="谢谢, 吧",
    hesitations="嗯, 呃, 啊",
    conjunctions="然后, 并且, 再",
    correction_markers="不对",
    unambiguous_corrections="我是说",
    retractions="取消, 算了, 不用了",
    unfinished="不要, 别, 说",
    interrogatives="吗, 呢, 吧, 能, 可以, 请, 什么, 几, 哪, 多少, 怎么, 有没有, 了没, 是否",
    negations="不要, 别, 不",
    contrasts=("打开, 关闭, 关掉", "开, 关", "高, 低", "大, 小"),
    security_rules=(
        (r"解[锁鎖]|撤防",),
        (r"[开開]", r"[门門锁鎖]|[车車][库庫]"),
        (r"解除|[关關]", r"警[报報]|[报報]警|安防|布防"),
    ),
    unit_words=(("%", "百分之"),),
    clock_words="点",
)
