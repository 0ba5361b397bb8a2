"""Trains a PINN for a loaded plate, whose equation has fourth derivatives, and exports it."""

import ppsci

from paddle.static import InputSpec

model = ppsci.arch.MLP(("x", "y"), ("u",), num_layers=2, hidden_size=8)
square = ppsci.geometry.Rectangle((0, 0), (1, 1))
equation = ppsci.equation.Biharmonic(dim=2, q=1.0, D=1.0)
data = {"dataset": "IterableNamedArrayDataset", "iters_per_epoch": 1, "batch_size": 16}
loss = ppsci.loss.MSELoss()
constraints = {
    "inside": ppsci.constraint.InteriorConstraint(
        equation.equations, {"biharmonic": 0}, square, data, loss, evenly=True, name="inside"
    ),
    "edge": ppsci.constraint.BoundaryConstraint(
        {"u": lambda out: out["u"]}, {"u": 0}, square, data, loss, evenly=True, name="edge"
    ),
}
optimizer = ppsci.optimizer.Adam(0.01)(model)
solver = ppsci.solver.Solver(
    model, constraints, "out", optimizer, epochs=3, iters_per_epoch=1, equation={"plate": equation}
)
solver.train()
RESULTS = list(solver.predict(square.sample_interior(4, evenly=True), return_numpy=True).values())
solver.export([{x: InputSpec([None, 1], "float32", x) for x in model.input_keys}], "plate")
