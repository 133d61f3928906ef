"""Stand between a library and its callers, without either of them noticing."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from functools import update_wrapper
from types import FunctionType, MethodType
from typing import Any, NamedTuple, Protocol

# The objects of libraries that leakcheck does not depend on, and of the user's own classes.
Foreign = Any
Finish = Callable[[Foreign], Foreign]  # gets the call's result, and gives what the caller gets


class Invocation(NamedTuple):
    function: Callable[..., Foreign]  # as it was before it was watched
    args: tuple[Foreign, ...]
    kwargs: dict[str, Foreign]

    def arguments(self) -> dict[str, Foreign]:
        """Those that were given, by name."""
        bound = inspect.signature(self.function).bind(*self.args, **self.kwargs)
        parameters = bound.signature.parameters
        named = {
            name: value
            for name, value in bound.arguments.items()
            if parameters[name].kind is not inspect.Parameter.VAR_KEYWORD
        }
        return named | self.kwargs


class Watcher(Protocol):
    """Neither method may raise."""

    def enter(self, call: Invocation) -> Finish | None: ...

    def leave(self, finish: Finish | None, result: Foreign, failed: bool) -> Foreign: ...


def _stand_in(*args: Foreign, _watched: Foreign, **kwargs: Foreign) -> Foreign:
    # This runs among the globals of the function that it replaces, so it can use none of its own.
    function, invocation, watcher = _watched
    finish = watcher.enter(invocation(function, args, kwargs))
    try:
        result = function(*args, **kwargs)
    except BaseException as error:
        watcher.leave(finish, None, True)
        error.__traceback__ = error.__traceback__ and error.__traceback__.tb_next
        raise
    return watcher.leave(finish, result, False)


# `warnings` passes over frames with such a name, so a warning still points at the user's line.
HIDDEN_FILE = "<leakcheck, hidden like importlib._bootstrap>"


def hidden(function: Foreign) -> Foreign:
    function.__code__ = function.__code__.replace(co_filename=HIDDEN_FILE)
    return function


_CODE = hidden(_stand_in).__code__


def watch_function(function: Foreign, watcher: Watcher, undo: ExitStack) -> None:
    """Its code is swapped, so the names that are already bound to it, and its pickles, hold."""
    code, defaults, notes = function.__code__, function.__kwdefaults__, dict(vars(function))
    original: Foreign = FunctionType(
        code, function.__globals__, function.__name__, function.__defaults__, function.__closure__
    )
    update_wrapper(original, function)
    original.__kwdefaults__ = defaults
    original.__signature__ = function.__signature__ = inspect.signature(function)
    function.__kwdefaults__ = {"_watched": (original, Invocation, watcher)}
    function.__code__ = _CODE.replace(co_freevars=code.co_freevars)
    undo.callback(setattr, function, "__dict__", notes)
    undo.callback(setattr, function, "__kwdefaults__", defaults)
    undo.callback(setattr, function, "__code__", code)


def watch_methods(
    base: type, watchers: Mapping[str, Watcher], is_on: Callable[[], bool], undo: ExitStack
) -> None:
    """Of every subclass, present or future. No subclass is changed, so each pickles as before."""
    earlier = vars(base).get("__getattribute__")  # that of an observer around this one
    look_up = earlier or object.__getattribute__

    def __getattribute__(self: object, name: str) -> Foreign:
        try:
            found = look_up(self, name)
        except BaseException as error:
            error.__traceback__ = error.__traceback__ and error.__traceback__.tb_next
            raise
        if name not in watchers or type(found) is not MethodType or not is_on():
            return found
        method = FunctionType(_CODE, {})
        update_wrapper(method, found.__func__)
        method.__kwdefaults__ = {"_watched": (found.__func__, Invocation, watchers[name])}
        return MethodType(method, found.__self__)

    base.__getattribute__ = hidden(__getattribute__)  # type: ignore[method-assign]
    if earlier:
        undo.callback(setattr, base, "__getattribute__", earlier)
    else:
        undo.callback(delattr, base, "__getattribute__")
