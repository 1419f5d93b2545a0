"""`functools.cached_property`, without the lock that it takes on Python 3.11.

That lock serves every instance of a class. It makes threads queue, and a process that is forked while
another thread holds it waits for ever.
"""

import sys
from typing import TYPE_CHECKING

__all__ = ["cached_property"]

if TYPE_CHECKING or sys.version_info >= (3, 12):
    from functools import cached_property  # noqa: TID251
else:

    class cached_property:
        def __init__(self, function):
            self.function, self.__doc__ = function, function.__doc__

        def __get__(self, instance, owner=None):
            if instance is None:
                return self
            return vars(instance).setdefault(self.function.__name__, self.function(instance))
