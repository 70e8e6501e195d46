"""Cuts a line of console output into words, numbers, times and marks."""

import re
from collections.abc import Iterator

from aitkenwatch.logs.model import vocabulary

Token = re.Match[str]
"""Its `lastgroup` is its sort: `stamp`, `clock`, `number`, `word`, `note`, `link`, `mark` or `noise`."""

_NUMBERED_WORDS = "|".join(sorted(vocabulary.NUMBERED, key=len, reverse=True))
_CHINESE_COUNTS = "|".join(sorted(vocabulary.CHINESE_COUNTS, key=len, reverse=True))
_TOKEN = re.compile(
    rf"""
    (?=\S) (?:
      (?P<noise>
          (?: tensor | Tensor | [aA]rray | (?:np|tf)\.\w++ ) \(                  # what Python wraps a number in
        | (?<![^\s'"]) (?=[^\s.]{{0,200}}+\.)
          (?=\S{{0,200}}?\.(?:ckpt|pth?|h(?:df)?5|keras|safetensors)\b) \S++  # a checkpoint
        | \d++ (?: \.\d++ ){{2,}}+                                                  # a version or an address
        | ["'] )
    | (?P<stamp> \d{{4}} [-/] \d\d [-/] \d\d [ T] \d\d:\d\d:\d\d ) (?: [.,]\d++ )?
    | (?P<clock> (?: \d++ [-/] \d++ (?:[-/]\d++)? [ :T] )?? \d++ : \d\d : \d\d (?:[.,]\d++)? | \d++ : \d\d (?![\d./]) )
    | (?P<number>
          (?P<value>
              (?: (?<![\w.]) [-+] )?
              (?: (?: \d{{1,3}} (?:,\d{{3}})++ (?![\d.]) | \d++ \.? \d*+ | \.\d++ ) (?: [eE][-+]?\d++ | [kKM]\b )?
                | (?i: nan | inf ) \b ) )
          (?: \s*+ (?:/|of) \s*+ (?P<total> (?: \d{{1,3}} (?:,\d{{3}})++ | \d++ ) (?:[kKM]\b)? ) (?!\.?\d) )?
          (?: (?P<time> (?: [mnuµ]?s | secs? | m | mins? | h | hrs? ) (?![A-Za-z_])
                      | [ ]? (?: [mnuµ]?s | sec(?:ond)?s? | min(?:ute)?s? | h | hrs? | hours? ) \b
                        (?! / | [ ]*+ [:=\d] )
                      | [ ]? [秒] )
            | (?P<percent> [ ]? % )
            | [ ]? [个個]? (?P<counted> {_CHINESE_COUNTS} | (?<=[个個]) [A-Za-z]++ ) )? )
    | (?P<word>
          (?= [^\W\d_]++ [-_]? \d ) (?i: {_NUMBERED_WORDS} ) (?= [-_]? \d++ (?! [A-Za-z_] ) )   # `ep11`, `fold_2`
        | E (?= \d++ / \d )
        | (?i: top ) [ ] \d \b (?![.,]\d)
        | [^\W\d]
          (?: [^\W\d]++ | [-/.] (?=[^\W\d]) | 's\b
            | (?<=[A-Za-z_]) \d++ (?!\.\d)                                       # `f1`, but not `loss0.5`
            | (?<=[A-Za-z_]) 0 \. \d++ (?: :0\.95 )? (?= ["']? [ ]? [:=] )        # `mAP_0.5:`
            | [-/] \d++ (?= [\w:=/"'-] | [ ]++ [\w:=(] )                         # `top-1`, but not `loss-0.5`
            | @ (?: 0?\.5:0?\.95 | \.?\d++ (?:\.\d++)? )? )*+                    # `ndcg@10`
          (?: (?<![A-Za-z]{{6}}) \. (?=[ ]) )? )                                   # `Val. Loss`
    | (?P<note> \( (?: [A-Za-z%] [A-Za-z_/ %-]{{0,24}}+ (?:(?<=-)\d)? ) \) )     # `(train)`, `(ms)`, `(%)`
    | (?P<link> [-=]++> | [:=\#：] | (?<=[A-Za-z]) (?: [-_] (?=\d) | \.\.\. (?=[ ]\() ) )
    | (?P<mark> (?P<repeated>\S) (?: (?<=[-=*_.~+]) (?P=repeated)*+ )? )
    )
    """,
    re.VERBOSE,
)
"""The lookaheads that open the pattern and two of its branches change nothing but the time that a miss takes."""


def tokens_in(line: str) -> Iterator[Token]:
    return _TOKEN.finditer(line)
