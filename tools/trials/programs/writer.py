"""Writes a script: some state, a function that uses it, and calls with changes between them.

The function has the tensors `x` and `w`, the number `k` and the flag `on` as arguments. It works
on the tensors `y` and `z`, which have the shape of `x`, and may add to the list `more`, which some
of its results hold. The script's own tensors are `a`, `b`, `u` and `v`.
"""

import random
import re
import textwrap

from .templates import features

_CHOICE = re.compile(r"<<((?:(?!<<|>>).)*)>>", re.DOTALL)
_HOLE = re.compile(r"^( *)\?body$|\?([a-z]+)", re.MULTILINE)
_ASSIGNED = re.compile(r"^(\w+\d)(?:, \w+)* =", re.MULTILINE)

MAPS = (
    *("?t * ?read", "?t + ?read", "(?t * ?read).tanh()", "?t - ?read", "?t.tanh()", "?t * ?t"),
    *("?t * w", "?t + ?t", "?t * 0.5 + k", "(?t if ?test else ?t * ?read)"),
)
CONDITIONS = (
    *("?t.sum() > 0.137", "?t.mean() < 0.0713", "?t[0, 0] > 0.0319", "(?t > 0.613).any()"),
    *("?t[0, 1] > 0.0319 <<and|or>> <<on|?t.sum() < 0.137>>", "not ?t.max() > 0.713"),
    *("float(?t.sum()) > 0.137", "?t[0, 2].item() < 0.0319", "-0.513 < ?t[0, 0] < 0.417"),
)
PYTHON_TESTS = "on", "not on", "k > 1", "x.shape[0] > 2", "?t.stop_gradient", "isinstance(k, int)"
BLOCKS = (
    *["if ?condition:\n    ?body", "if ?condition:\n    ?body\nelse:\n    ?body"] * 3,
    "if ?test:\n    ?body",
    "if ?test:\n    ?body\nelif ?test:\n    ?body\nelse:\n    ?body",
    "if ?test:\n    return ?result",
    "if ?condition <<and on|and ?condition>>:\n    raise <<ValueError('no', k)|KeyError(2)>>",
    "for _ in range(2):\n    ?body",
    "for _ in range(<<(x[0] > 0.0319).sum()|int((x[0] > 0.0319).sum())>>):\n    ?body",
    "for _ in range(2):\n    if ?test:\n        <<break|continue>>\n    ?body",
    "for _ in range(2):\n    ?body\n    if ?test:\n        break\nelse:\n    ?body",
    "for row in x:\n    y = y + row * 0.5\n    ?body",
    "left = x.abs().sum()\nwhile left > 1.713:\n    left = left * 0.5\n    ?body",
    "try:\n    ?body\nfinally:\n    ?body",
    "try:\n    ?body\nexcept <<Exception|LookupError|(AttributeError, TypeError)>>:\n    ?body",
    "try:\n    if ?test:\n        raise KeyError(1)\n    ?body\nexcept KeyError:\n    ?body",
    "with paddle.no_grad():\n    ?body",
)
RESULTS = (
    *("y", "y, z", "y, more", "[y, z, *more]", "y.sum(), z", "{'y': y, 'more': more, 'k': k}"),
    *("y, y", "x, y", "y, y[0], more", "y, (y * z).sum(), more", "y, None, 'text', ?read"),
    *("y, ?read", "y.detach(), z", "(y, [z, {'w': w}])", "y.reshape([-1]), y.T", "y, y > 0.0319"),
    *("y, y.shape, y.dtype, len(y)", "y, float(y.sum()), int((y > 0.0319).sum())"),
)
#: Each defines `step`, given the definition of `f`.
TARGETS = (
    *["step = to_static(f)"] * 8,
    "step = to_static(f, full_graph=True)",
    "step = to_static(lambda *args, **kwargs: f(*args, **kwargs))",
    "step = to_static(functools.partial(f))",
    "inner = to_static(f)\n@to_static\ndef step(x, *args, **kwargs):\n"
    "    return inner(x * 1, *args, **kwargs)",
    "class Model(nn.Layer):\n    def forward(self, *args, **kwargs):\n"
    "        return f(*args, **kwargs)\nstep = to_static(Model())",
    "class Runner:\n    @to_static\n    def run(self, *args, **kwargs):\n"
    "        return f(*args, **kwargs)\nstep = Runner().run",
)
CALLS = (*["a, u, k, on"] * 14, *["b, u, k, on"] * 8, "a, v, k, on", "a, u, k=k, on=on")
ARGUMENT_CHANGES = (
    *("k = <<1|2|2.0|1.0|True|-1>>", "on = not on", "b = a", "v = u", "u = a[0]", "b = a[:]"),
    *("<<a|b|u>>.stop_gradient = <<True|False>>", "a = b * u", "a = b.detach()", "u, v = v, u"),
    *("a = paddle.concat([b, b[:1]])", "a = b.T.contiguous().T", "<<a|u>>.clear_grad()"),
    "with paddle.no_grad():\n    <<a|b|u>>.scale_(0.5)",
    "a = next(t for t in tensors(r) if t.shape == b.shape)",
    *["k = k * 0.5 + 0.25"] * 2,
)
GRADIENTS = (
    *["total(r).backward()"] * 3,
    "total(r).backward(retain_graph=True); total(r).backward()",
    "total(r).backward(); total(r).backward()",
    "for t in trained(r):\n    t.sum().backward(<<|retain_graph=True>>)",
    "trained(r)[<<0|-1>>].sum().backward()",
    "for t in trained(r):\n    t.retain_grads()\ntotal(r).backward()",
    "for n, t in enumerate(trained(r)):\n    t.register_hook(hook(n))\ntotal(r).backward()",
    "g = paddle.grad(total(r), trained([r, a, u]), allow_unused=True, retain_graph=True)",
    "g = paddle.grad(trained(r)[<<0|-1>>].sum(), trained([r, u]), allow_unused=True)",
    "g = paddle.grad(total(r), trained([a, u]), create_graph=True, allow_unused=True)\n"
    "total(g).backward()",
    "total(<<old|[old, r]>>).backward()",
    "tensors(r)[<<0|-1>>].scale_(2)<<|; total(r).backward()>>",
    "total([r, ?state]).backward(retain_graph=True)",
    "g = paddle.grad(total(r), trained([a, ?state]), allow_unused=True)",
    "for t in trained(?state):\n    t.register_hook(hook(0))\ntotal(r).backward()",
    "<<a|u>>.register_hook(hook(0)); total(r).backward()",
    "t = trained(r)[0]; t.backward(paddle.full_like(t, 0.5))",
    "with paddle.no_grad():\n    <<a|u>>.scale_(0.5)\ntotal(r).backward()",
)


class Writer:
    def __init__(self, seed: int) -> None:
        self._random = random.Random(seed)
        self._pick = self._random.choice
        self._names: list[str] = []
        self._options: dict[str, list[str]] = {}
        #: Whether the code being written is in the function, and how deep in holes and blocks.
        self._is_inside, self._holes, self._blocks = False, 0, 0
        self._stops_gradient = self._chance(0.25)
        #: The numbers of rows that its matrices have.
        self._heights = self._pick([[2], [2], [2, 2, 3, 4, 5]])

    def _chance(self, probability: float) -> bool:
        return self._random.random() < probability

    def _fill(self, template: str) -> str:
        def filling(hole: re.Match[str]) -> str:
            return getattr(self, hole[2])() if hole[2] else textwrap.indent(self.body(), hole[1])

        while _CHOICE.search(template):
            template = _CHOICE.sub(lambda x: self._pick(x[1].split("|")), template)
        self._holes += 1
        text = _HOLE.sub(filling, template)
        self._holes -= 1
        return text

    def _either(self, sections: str, probability: float, others: tuple[str, ...]) -> str:
        """Fill an option that the features have in these sections, or else one of the others."""
        own = [x for name in sections.split() for x in self._options.get(name, ())]
        is_own = own and self._holes < 8 and self._chance(probability)
        return self._fill(self._pick(own if is_own else others))

    # Holes

    def number(self) -> str:
        return self._pick(["2", "3", "0.5", "1.5", "-1", "0.25", "1", "1.0"])

    def _numbers(self) -> list[float]:
        return [round(self._random.uniform(-1, 1), 3) for _ in range(3)]

    def matrix(self) -> str:
        rows = [self._numbers() for _ in range(self._pick(self._heights))]
        return f"paddle.to_tensor({rows}, stop_gradient={self._stops_gradient})"

    def row(self) -> str:
        if self._is_inside:
            return self._fill("<<?t.mean(0)|?t[0]|(w * 2)|w|?t.detach().sum(0)>>")
        flag = self._pick(["", "", ", stop_gradient=False"])
        return self._pick([f"paddle.to_tensor({self._numbers()}{flag})"] * 5 + ["u", "v"])

    def value(self) -> str:
        return self._fill("<<?number|?number|k|?row|?row>>")

    def state(self) -> str:
        return f"[{', '.join(self._names)}]"

    def t(self) -> str:
        return self._pick("yyyzx" if self._is_inside else "ab")

    def read(self) -> str:
        return f"({self._either('reads', 0.95, ('?number', 'k'))})"

    def map(self) -> str:
        return self._either("maps", 0.6, MAPS)

    def condition(self) -> str:
        return self._fill(self._pick(CONDITIONS))

    def test(self) -> str:
        return self._either("tests", 0.5, CONDITIONS + PYTHON_TESTS)

    def result(self) -> str:
        return self._either("results", 0.25, RESULTS)

    def body(self) -> str:
        self._blocks += 1
        count = self._random.randint(*(2, 4) if self._blocks == 1 else (1, 2))
        text = "\n".join(self._statement() for _ in range(count))
        self._blocks -= 1
        return text

    def _statement(self) -> str:
        if self._chance(0.22 / self._blocks**2):
            return self._fill(self._pick(BLOCKS))
        plain = *["<<y|y|z>> = ?map"] * 6, "more.append(<<?read|?t|?map>>)"
        return self._either("effects inside", 0.5 if self._blocks < 3 else 0, plain)

    # The script

    def _set_up(self) -> str:
        every, parts = features(), []
        count = self._pick([1, 1, 2, 2, 3])
        for n, feature in enumerate(
            self._random.choices(every, [x.weight for x in every], k=count)
        ):
            parts.append(self._fill(feature.setup.replace("$", str(n))))
            for name, options in feature.sections.items():
                self._options.setdefault(name, []).extend(x.replace("$", str(n)) for x in options)
        return "\n".join(parts)

    def _function(self, shared: list[str], passed: list[str]) -> str:
        self._is_inside = True
        body = self._fill("y, z, more = x * w, x + k, []\n?body\ny = y + ?read\nreturn ?result")
        self._is_inside = False
        names = "".join(f"global {name}\n" for name in shared if name in body)
        head = f"def f({', '.join(['x, w, k, on', *passed])}):\n"
        return head + textwrap.indent(names + body, "    ")

    def _calls(self, passed: list[str]) -> list[str]:
        keywords = "".join(f", {name}={name}" for name in passed)
        lines, gradients = [], [self._pick(GRADIENTS) for _ in range(2)]
        for n in range(self._random.randint(4, 6)):
            if n and self._chance(0.55):
                lines.append(self._either("effects between between", 0.8, ARGUMENT_CHANGES))
            if n and self._chance(0.5):
                lines.append(self._fill("<<a|b>> = ?matrix"))
            call = f"old, r = r, step({self._pick(CALLS)}{keywords})"
            lines.append(f"with paddle.no_grad():\n    {call}" if self._chance(0.02) else call)
            if self._chance(0.4):
                lines.append(self._fill(self._pick(gradients)))
        if self._chance(0.1):
            lines.append(
                "ref = weakref.ref(a); a = b = r = old = g = t = None; gone = is_gone(ref)"
            )
        return lines

    def script(self) -> str:
        start = self._fill(
            "a, b = ?matrix, ?matrix\n"
            f"u, v = paddle.to_tensor({self._numbers()}), paddle.to_tensor({self._numbers()})\n"
            "u.stop_gradient = v.stop_gradient = <<True|False>>\n"
            "k, on, old, r = <<1|2|0.5>>, <<True|False>>, None, None"
        )
        setup = self._set_up()
        names = self._names = list(dict.fromkeys(_ASSIGNED.findall(setup)))
        shared = [x for x in names if x.startswith("G_")]
        passed = [x for x in names if x not in shared and self._chance(0.2)]
        function = self._function(shared, passed)
        return "\n".join([start, setup, function, self._pick(TARGETS), *self._calls(passed), ""])


def script(seed: int) -> str:
    return Writer(seed).script()
