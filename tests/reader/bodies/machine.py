"""Runs a lowered body on concrete values, so that it can be compared with Python itself."""

import operator

from lgcompat_rules.model import body as ir


class Leave(Exception):
    def __init__(self, kind, value=None):
        self.kind, self.value = kind, value


class Raised(Exception):
    pass


def _merge(*parts):
    return {key: value for part in parts for key, value in dict(part).items()}


OPS = {
    "not": operator.not_,
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "in": lambda item, of: item in of,
    "is": operator.is_,
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "//": operator.floordiv,
    "%": operator.mod,
    "|": operator.or_,
    **{f.__name__: f for f in (len, bool, str, int, float, range, enumerate)},
    "isinstance": lambda value, *classes: type(value).__name__ in classes,
    "getattr": lambda of, name, default: of.get(name, default),
    "unpack": lambda whole, count: list(zip(whole, range(count), strict=True)),
    "format": lambda *parts: "".join(map(str, parts)),
    "list": lambda *items: list(items),
    "dict": lambda *flat: dict(zip(flat[::2], flat[1::2], strict=True)),
    "concat": lambda *parts: [item for part in parts for item in part],
    "merge": _merge,
    "keywords": dict,
    "new": lambda ref, fields: fields,
    **{name: lambda *args, name=name: (name, *args) for name in ("send", "command", "final")},
}
OPAQUE = {
    "slice": lambda of, *bounds: of[slice(*bounds)],
    "member": lambda value, ref: value,
    "as member": lambda value, ref: value,
    "Minus": operator.neg,
    "enter": lambda manager: manager[0],
    **{f.__name__: f for f in (any, all, sum, sorted, zip)},
}


class Machine:
    def __init__(self, state, previous=None):
        self.scope = {ir.INPUT.name: state, ir.PREVIOUS.name: previous}
        self.events = []

    def call(self, body):
        try:
            self.run(body)
        except Leave as leave:
            return leave.value
        raise AssertionError("a body ends in Return")

    def value(self, term):
        match term:
            case ir.Constant(value):
                return value
            case ir.Var(name):
                return self.scope[name]
            case ir.Item(of, key):
                return self.value(of)[self.value(key)]
            case ir.Attr(of, "value") if not isinstance(self.value(of), dict):
                return self.value(of)
            case ir.Attr(of, name):
                return self.value(of)[name]
            case ir.Method(of, name, args):
                given = list(map(self.value, args))
                named = given.pop() if args and getattr(args[-1], "name", "") == "keywords" else {}
                return getattr(self.value(of), name)(*given, **named)
            case ir.Op("and", (left, right)):
                return self.value(left) and self.value(right)
            case ir.Op("or", (left, right)):
                return self.value(left) or self.value(right)
            case ir.Op("if", (test, then, otherwise)):
                return self.value(then if self.value(test) else otherwise)
            case ir.Op(name, args):
                return OPS[name](*map(self.value, args))
            case ir.Opaque(what, args):
                return OPAQUE.get(what, lambda *_: "opaque")(*map(self.value, args))

    def run(self, body):
        for step in body:
            result = self.step(step)
            if not isinstance(step, ir.Loop):
                self.scope[getattr(step, "into", "")] = result

    def step(self, step):
        match step:
            case ir.Assign(_, value):
                return self.value(value)
            case ir.Branch(test, then, otherwise):
                self.run(then if self.value(test) else otherwise)
            case ir.Loop():
                self.loop(step)
            case ir.Jump(kind):
                raise Raised if kind == "raise" else Leave(kind)
            case ir.Try():
                self.attempt(step)
            case ir.Return(value):
                raise Leave("return", self.value(value))
            case ir.Helper(_, body):
                return self.call(body)
            case ir.Ask(_, question):
                self.events.append(("ask", self.value(question)))
                return f"answer {len(self.events)}"
            case ir.RunTask(_, name, _, body):
                self.events.append(("task", name))
                return self.call(body)
            case ir.RunGraph(_, graph, given):
                self.events.append(("graph", *graph.nodes))
                return self.value(given)
            case ir.Outside(_, name, _, args):
                self.events.append((name, *map(self.value, args)))
            case ir.Unfollowed():
                self.events.append(("unfollowed", step.may_pause))
        return None

    def loop(self, step):
        for item in self.value(step.over) if step.over else range(100):
            self.scope[step.into] = item
            try:
                self.run(step.body)
            except Leave as leave:
                if leave.kind == "break":
                    return
                if leave.kind != "continue":
                    raise

    def attempt(self, step):
        try:
            self.run(step.body)
        except Leave:
            raise
        except Exception as error:
            names = {cls.__name__ for cls in type(error).__mro__}
            for caught, handler in step.handlers:
                if names.intersection(caught) or isinstance(error, Raised):
                    return self.run(handler)
            raise
