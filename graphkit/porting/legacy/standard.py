"""The names that Python's standard library had in TensorFlow 1's day."""

from __future__ import annotations

import collections.abc
import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

from graphkit.porting.legacy.attributes import add, rename
from graphkit.v1.platform.old_numpy import helpers as old_numpy

_UNITTEST_RENAMED = {
    "assert_": "assertTrue",
    "assertEquals": "assertEqual",
    "assertNotEquals": "assertNotEqual",
    "assertAlmostEquals": "assertAlmostEqual",
    "assertRegexpMatches": "assertRegex",
    "assertRaisesRegexp": "assertRaisesRegex",
}


class ArgSpec(NamedTuple):
    args: list[str]
    varargs: str | None
    keywords: str | None
    defaults: tuple[Any, ...] | None


def _collections(module: Any) -> None:
    add(module, **{name: getattr(collections.abc, name) for name in collections.abc.__all__})


def _inspect(inspect: Any) -> None:
    add(inspect, ArgSpec=ArgSpec, getargspec=lambda func: ArgSpec(*inspect.getfullargspec(func)[:4]))


def _random(random: Any) -> None:
    """A whole float is a bound, as in `random.randint(0, 1e6)`. Python 3.12 refuses that."""
    draw = random.Random.randrange

    @functools.wraps(draw)
    def randrange(self: Any, *args: Any, **kwargs: Any) -> int:
        try:
            return draw(self, *args, **kwargs)
        except TypeError:
            whole = [int(x) if isinstance(x, float) and x.is_integer() else x for x in args]
        return draw(self, *whole, **kwargs)

    @functools.wraps(choose := random.Random.sample)
    def sample(self: Any, population: Any, *args: Any, **kwargs: Any) -> Any:
        """A set, or the keys of a dict, is a population. Python 3.11 refuses that."""
        is_set = isinstance(population, collections.abc.Set)
        return choose(self, tuple(population) if is_set else population, *args, **kwargs)

    random.Random.sample = sample
    random.sample = random.randint.__self__.sample
    random.Random.randrange = randrange
    random.randrange = random.randint.__self__.randrange


def _logging(logging: Any) -> None:
    """An array of one element is a number, as in `logging.info("%f", sess.run(bias))`."""
    formatted = logging.LogRecord.getMessage

    @functools.wraps(formatted)
    def getMessage(self: Any) -> str:
        try:
            return formatted(self)
        except TypeError:
            return str(self.msg) % old_numpy.to_format(self.args)

    logging.LogRecord.getMessage = getMessage


MENDERS: dict[str, Callable[[Any], None]] = {
    "logging": _logging,
    "collections": _collections,
    "inspect": _inspect,
    "time": lambda module: rename(module, {"clock": "process_time"}),
    "base64": lambda module: rename(module, {"encodestring": "encodebytes", "decodestring": "decodebytes"}),
    "random": _random,
    "fractions": lambda module: add(module, gcd=math.gcd),
    "threading": lambda module: rename(module.Thread, {"isAlive": "is_alive"}),
    "configparser": lambda module: rename(module, {"SafeConfigParser": "ConfigParser"}),
    "unittest": lambda module: rename(module.TestCase, _UNITTEST_RENAMED),
}
