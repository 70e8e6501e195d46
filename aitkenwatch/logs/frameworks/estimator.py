"""TensorFlow's Estimator, which reports an evaluation as `Saving dict for global step 100: loss = 0.5`."""

from aitkenwatch.logs.frameworks.framework import Framework

_EVALUATION = "Saving dict for global step"


class Estimator(Framework):
    console_marks = (_EVALUATION,)

    def plain_console(self, text: str) -> str:
        return text.replace(_EVALUATION, "Evaluation at global step")
