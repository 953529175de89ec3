"""The version of all that decides a file's meaning outside its own reader."""

# Raise it in any release that reads some file differently through shared code: the vocabulary, the
# grammars, steps, launches, grouping or reconciling. The next ingest then reads every file again.
CORE_VERSION = 3
