"""Says which layers of a model are quantised, and how."""

from typing import Any, NamedTuple

from paddle.devices.errors import invalid_type
from paddle.engine import as_list
from paddle.nn import Conv2D, Layer, Linear
from paddle.nn.quant.qat import QuantedConv2D, QuantedLinear
from paddle.nn.quant.stub import QuanterStub, Stub

from .factory import QuanterFactory

Factory = QuanterFactory | None

DEFAULT_QAT_LAYER_MAPPINGS: dict[type[Layer], type[Layer]] = {
    Stub: QuanterStub,
    Linear: QuantedLinear,
    Conv2D: QuantedConv2D,
}


class SingleLayerConfig(NamedTuple):
    """The factories for a layer's input and for its weight. None leaves that tensor in floats."""

    activation: Factory
    weight: Factory

    def __str__(self) -> str:
        return f"activation: {self.activation}\nweight: {self.weight}"


def _checked(given: Any, is_right: bool, expected: str) -> Any:
    if not is_right:
        raise invalid_type(f"QuantConfig: got {given!r}, expected {expected}")
    return given


def _layer_type(given: Any) -> type[Layer]:
    return _checked(given, isinstance(given, type) and issubclass(given, Layer), "a Layer's class")


def _config(activation: Factory, weight: Factory) -> SingleLayerConfig:
    for x in activation, weight:
        _checked(x, isinstance(x, QuanterFactory | None), "None or a factory: AbsmaxObserver()")
    return SingleLayerConfig(activation, weight)


class QuantConfig:
    """A layer takes the setting for itself, its name or its exact type, in that order. Failing
    those it takes that of the layer that holds it, and at the top, the one given here."""

    def __init__(self, activation: Factory, weight: Factory) -> None:
        config = _config(activation, weight)
        self.global_config = config if any(config) else None
        self.qat_layer_mappings = dict(DEFAULT_QAT_LAYER_MAPPINGS)
        self.customized_leaves: list[type[Layer]] = []
        # Layers are known by their names, which copies keep.
        self._by_layer: dict[str, SingleLayerConfig] = {}
        self._by_name: dict[str, SingleLayerConfig] = {}
        self._by_type: dict[type[Layer], SingleLayerConfig] = {}

    @property
    def default_qat_layer_mapping(self) -> dict[type[Layer], type[Layer]]:
        """The quantised form of each type of layer, before `add_qat_layer_mapping`."""
        return DEFAULT_QAT_LAYER_MAPPINGS

    def add_layer_config(
        self, layer: Layer | list[Layer], activation: Factory = None, weight: Factory = None
    ) -> None:
        """Set the factories of these layers."""
        for x in as_list(layer):
            name = _checked(x, isinstance(x, Layer), "a Layer").full_name()
            self._by_layer[name] = _config(activation, weight)

    def add_name_config(
        self, layer_name: str | list[str], activation: Factory = None, weight: Factory = None
    ) -> None:
        """Set the factories of the layers with these `full_name`s."""
        for x in as_list(layer_name):
            self._by_name[_checked(x, isinstance(x, str), "a name")] = _config(activation, weight)

    def add_type_config(
        self,
        layer_type: type[Layer] | list[type[Layer]],
        activation: Factory = None,
        weight: Factory = None,
    ) -> None:
        """Set the factories of the layers of exactly these types."""
        for x in as_list(layer_type):
            self._by_type[_layer_type(x)] = _config(activation, weight)

    def add_qat_layer_mapping(self, source: type[Layer], target: type[Layer]) -> None:
        """Have each layer of type `source` replaced with `target(layer, its_config)`."""
        self.qat_layer_mappings[_layer_type(source)] = _layer_type(target)

    def add_customized_leaf(self, layer_type: type[Layer]) -> None:
        """Have layers of this type observed as a whole, with nothing inside them quantised."""
        self.customized_leaves.append(_layer_type(layer_type))

    def _of(self, layer: Layer, inherited: SingleLayerConfig | None) -> SingleLayerConfig | None:
        name = layer.full_name()
        own = self._by_layer.get(name) or self._by_name.get(name) or self._by_type.get(type(layer))
        return own or inherited

    def details(self) -> str:
        """All the settings, as text."""
        types = {kind.__name__: config for kind, config in self._by_type.items()}
        parts = {"Global config": self.global_config} | types | self._by_name | self._by_layer
        return "".join(f"{title}:\n{config}\n" for title, config in parts.items())

    __str__ = details
