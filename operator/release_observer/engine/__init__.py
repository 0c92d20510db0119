"""What any observer needs: the cache, attempt tracking, live confirmation and the work queue."""

import logging

# Inside a command nothing sets up logging, and Python would then print warnings to the user's terminal.
logging.getLogger("release_observer").addHandler(logging.NullHandler())
