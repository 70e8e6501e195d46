"""One list of keys feeds the bindings, the footer, the help and the command palette."""

import sys

from aitkenwatch.tui.chart_panel import CHART_KEYS
from aitkenwatch.tui.key import Key
from aitkenwatch.tui.table_panel import TABLE_KEYS
from aitkenwatch.tui.why_panel import WHY_KEYS

KEYS = (
    Key("up,k", "↑ k", "move(-1)", "Previous run"),
    Key("down,j", "↓ j", "move(1)", "Next run; scroll"),
    Key("pageup,ctrl+b", "PgUp", "page(-1)", "A page up"),
    Key("pagedown,ctrl+f", "PgDn", "page(1)", "A page down"),
    Key("home,g", "g", f"move({-sys.maxsize})", "First run"),
    Key("end,G", "G", f"move({sys.maxsize})", "Last run"),
    Key("escape", "esc", "back", "Back; clear cursor, filter"),
    Key("enter", "enter", "open", "A setting's seeds; a run"),
    *WHY_KEYS,
    *TABLE_KEYS,
    Key("m", "m", "pick_metric", "All runs by another metric"),
    Key("b", "b", "baseline", "Make this run the baseline"),
    Key("slash", "/", "ask('filter')", "Filter: name, verdict, lr=0.1"),
    Key("a", "a", "show('alerts')", "Past alerts, file problems"),
    Key("d", "d", "dismiss_banner", "Dismiss the banner"),
    Key("M", "M", "mute", "Mute alerts and actions"),
    Key("t", "t", "ask('target')", "What if: a target"),
    Key("o", "o", "ask('tolerance')", "What if: a tolerance"),
    Key("p", "p", "ask('plan')", "What if: a planned length"),
    Key("D", "D", "ask('deadline')", "What if: a deadline"),
    Key("r", "r", "reset", "Reset what-ifs and chart"),
    *CHART_KEYS,
    Key("question_mark", "?", "help", "This help"),
    Key("q,ctrl+c", "q", "quit", "Quit"),
)
LEGEND = (
    "■ stop it   ▲ ! ? look at it   ★ likely winner   ☆ may win   × cannot win",
    "After a name: + overlaid, ~ what-if, m muted. 1/3: so many of a setting's runs.",
    "A setting shows the mean of its seeds. ctrl+p opens the command palette.",
)
