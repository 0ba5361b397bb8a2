"""These files import each other, as `unittest discover` lets them."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent))
