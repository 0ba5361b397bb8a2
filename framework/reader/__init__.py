"""Readers: functions of no arguments that give an iterator of samples. `paddle.batch` takes one."""

from .decorator import *
