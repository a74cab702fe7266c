import sys

from wsbridge.app.cli import main

sys.exit(main())
