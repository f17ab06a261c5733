"""What reading one revision may cost. docs/limits.md says what happens past each."""

MAX_SOURCE_BYTES = 2_000_000  # one Python file or manifest
MAX_FILES = 2_000  # Python files parsed for one graph
MAX_SEARCHED = 20_000  # Python files searched for graphs
MAX_LINKS = 40  # symbolic links followed in one path
MAX_NESTING = 100  # open brackets; Python itself stops at 200
MAX_CHAIN = 2_000  # operators in one expression, such as the terms of a sum

MAX_DEPTH = 40  # calls within calls
MAX_STATEMENT_STEPS = 100_000  # for all that one top-level statement sets off
MAX_STEPS = 500_000  # for one graph
MAX_QUESTIONS = 20  # runtime conditions met in code that has nothing to do with graphs
MAX_LOOP_QUESTIONS = 200  # the same in one loop, while a search only looks a name over
MAX_ITEMS = 10_000  # in a collection, and so turns of a `for` loop
MAX_LISTED = 200  # entries of a directory that code lists
MAX_DATA_PARTS = 2_000  # values in a data file that is read as a constant
MAX_TURNS = 1_000  # of a `while` loop
MAX_TEXT = 100_000  # characters in a computed string
MAX_OPTIONS = 32  # values that one expression may have, by runtime conditions
MAX_BRANCHES = 512  # on the way to those values

CPU_SECONDS = 120  # so that a busy machine gives the same verdict as an idle one
DEADLINE_SECONDS = 360.0  # by the clock; waiting for files does not count
MEMORY_BYTES = 2 * 1024**3
