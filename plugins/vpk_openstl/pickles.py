"""Reading a pickle as plain data.

`pickle` imports and calls what a file names. Here `pickletools` only parses the instructions, and
a name or a call becomes a record of itself. Even a restricted `Unpickler` would let a few bytes
allocate gigabytes for its memo, or hash nested tuples for years.
"""

import pickletools
from typing import Any, NamedTuple

MAX_INSTRUCTIONS = 1_000_000

CONSTANTS = {"NONE": None, "NEWTRUE": True, "NEWFALSE": False}


class Name(NamedTuple):
    """A global, which is never imported."""

    module: str
    name: str


class Persistent(NamedTuple):
    """A reference to something stored outside the pickle."""

    id: Any

    def __repr__(self) -> str:
        return "Persistent(...)"


class Call(dict[str, Any]):
    """A call, which is never made. It holds any items that are set on its result."""

    def __init__(self, function: Any = None, arguments: Any = (), *keywords: Any) -> None:
        self.function = function if isinstance(function, Name) else Name("", "object")
        self.arguments = arguments

    def __repr__(self) -> str:
        return f"{self.function.name}(...)"


def parse(pickled: bytes) -> Any:
    """Returns numbers, strings, tuples, lists, the records above, and dicts with string keys.

    Raises:
        ValueError, LookupError: It is damaged or too long.
    """
    stacks: list[list[Any]] = [[]]  # Each mark starts a new one.
    memo: dict[str, Any] = {}
    for count, (code, argument, _) in enumerate(pickletools.genops(pickled)):
        if count == MAX_INSTRUCTIONS:
            raise ValueError(f"its pickle has over {MAX_INSTRUCTIONS:,} instructions")
        match code.name:
            case "PROTO" | "FRAME":
                pass
            case "MARK":
                stacks.append([])
            case "PUT" | "BINPUT" | "LONG_BINPUT":
                memo[str(argument)] = stacks[-1][-1]
            case "MEMOIZE":
                memo[str(len(memo))] = stacks[-1][-1]
            case "GET" | "BINGET" | "LONG_BINGET":
                stacks[-1].append(memo[str(argument)])
            case "STOP":
                break
            case _:
                taken = _take(stacks, code.stack_before)
                stacks[-1] += [_result(code.name, argument, taken)] * len(code.stack_after)
    return stacks[-1].pop()


def _take(stacks: list[list[Any]], wanted: list[Any]) -> list[Any]:
    """Pops an instruction's operands. All that lies above a mark comes last."""
    marked = []
    if pickletools.markobject in wanted:
        marked, wanted = stacks.pop(), wanted[: wanted.index(pickletools.markobject)]
    return [stacks[-1].pop() for _ in wanted][::-1] + marked


def _result(code: str, argument: Any, taken: list[Any]) -> Any:
    match code, taken:
        case "GLOBAL", _:
            return Name(*argument.split(" ", 1))
        case "STACK_GLOBAL", [str(module), str(name)]:
            return Name(module, name)
        case "BINPERSID", [reference]:
            return Persistent(reference)
        case "REDUCE" | "NEWOBJ" | "NEWOBJ_EX", _:
            return Call(*taken)
        case "EMPTY_TUPLE" | "TUPLE" | "TUPLE1" | "TUPLE2" | "TUPLE3", _:
            return tuple(taken)
        case "EMPTY_LIST" | "LIST", _:
            return taken
        case "EMPTY_DICT" | "DICT", _:
            return _items(taken)
        case "APPEND" | "APPENDS", [list(target), *items]:
            target.extend(items)
            return target
        case "SETITEM" | "SETITEMS", [dict(target), *items]:
            target.update(_items(items))
            return target
        case "APPEND" | "APPENDS" | "ADDITEMS" | "BUILD" | "DUP", [target, *_]:
            return target
        case _, [] if argument is not None:
            return argument
    return CONSTANTS.get(code, Call())


def _items(flat: list[Any]) -> dict[str, Any]:
    pairs = zip(flat[::2], flat[1::2], strict=True)
    return {key: value for key, value in pairs if isinstance(key, str)}
