"""The modules that Paddle-style test files import beside `op_test`, under their names."""
