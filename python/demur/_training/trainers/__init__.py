"""Ways to train the learners of all columns, for each split and then for good."""

from .base import Trainer
from .general import GeneralTrainer
from .linear import LinearTrainer
from .rbf import RbfTrainer

# The first that covers a learner trains it.
TRAINERS: tuple[type[Trainer], ...] = (LinearTrainer, RbfTrainer, GeneralTrainer)
