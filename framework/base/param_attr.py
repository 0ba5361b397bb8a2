"""Paddle's older home for the attributes of parameters."""

from paddle.nn.param_attr import ParamAttr, WeightNormParamAttr

__all__ = ["ParamAttr", "WeightNormParamAttr"]
