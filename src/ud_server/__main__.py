import sys

from ud_server.cli import main

sys.exit(main())
