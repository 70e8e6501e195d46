import sys

from aitkenwatch.cli import main

sys.exit(main())
