"""Polynomials with integer coefficients, in atoms that are numbered."""

from collections.abc import Mapping

#: The numbers of a product's atoms, highest first. The constant term has none.
Monomial = tuple[int, ...]
#: Each monomial's coefficient, which is never 0.
Terms = dict[Monomial, int]


def constant(value: int) -> Terms:
    return {(): value} if value else {}


def add(a: Terms, b: Terms, factor: int = 1) -> Terms:
    """Gives `a + factor * b`."""
    total = dict(a)
    for monomial, coefficient in b.items():
        total[monomial] = total.get(monomial, 0) + factor * coefficient
    return {monomial: coefficient for monomial, coefficient in total.items() if coefficient}


def multiply(a: Terms, b: Terms) -> Terms:
    total: Terms = {}
    for left, x in a.items():
        for right, y in b.items():
            monomial = tuple(sorted(left + right, reverse=True)) if left and right else left + right
            total[monomial] = total.get(monomial, 0) + x * y
    return {monomial: coefficient for monomial, coefficient in total.items() if coefficient}


def divide(a: Terms, b: Terms) -> Terms | None:
    """The quotient by long division, or None if there is a remainder."""
    quotient, leading = {}, max(b)
    while a:
        atoms = list(top := max(a))
        factor, rest = divmod(a[top], b[leading])
        for atom in leading:
            if rest or atom not in atoms:
                return None
            atoms.remove(atom)
        if rest:
            return None
        quotient[tuple(atoms)] = factor
        a = add(a, multiply(b, {tuple(atoms): factor}), -1)
    return quotient


def substitute(terms: Terms, known: Mapping[int, Terms]) -> Terms:
    """Put polynomials in place of some atoms."""
    if not any(atom in known for monomial in terms for atom in monomial):
        return terms
    total: Terms = {}
    for monomial, coefficient in terms.items():
        product: Terms = {(): coefficient}
        for atom in monomial:
            product = multiply(product, known.get(atom, {(atom,): 1}))
        total = add(total, product)
    return total


def solve(zero: Terms) -> tuple[int, Terms] | None:
    """An atom of a polynomial that is 0, with what it equals, if one can be put on its own."""
    atoms = [atom for monomial in zero for atom in monomial]
    for atom in sorted(set(atoms), reverse=True):
        if atoms.count(atom) == 1 and (factor := zero.get((atom,))):
            others = add(zero, {(atom,): factor}, -1)
            if (value := divide(others, constant(-factor))) is not None:
                return atom, value
    return None
