"""Ways to train all binary learners of a code, for each split and then on all rows."""

from .base import Trainer
from .general import GeneralTrainer
from .linear import LinearTrainer
from .rbf import RbfTrainer

# The first that covers a learner trains it.
TRAINERS: tuple[type[Trainer], ...] = (LinearTrainer, RbfTrainer, GeneralTrainer)
