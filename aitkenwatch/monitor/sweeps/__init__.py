"""From runs to sweeps: who competes, by what series, and who may be stopped by whom.

keeper -> pruning, judging -> comparability -> lineup -> membership -> entry
"""

from aitkenwatch.monitor.sweeps.keeper import Sweeps

__all__ = ["Sweeps"]
