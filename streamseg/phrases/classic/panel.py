"""The four models whose signals `note` events carry, as shipped. IDyOM's also gives tension."""

from ...music.notes import MelodyNote
from .base import Model
from .idyom.model import IDyOM
from .lbdm import LBDM
from .pairs import PitchPairs
from .parameters import Parameters


class Panel:
    idyom: IDyOM

    def __init__(self) -> None:
        self.newest: dict[str, float] = {}
        """Each model's newest strength."""
        self._models: dict[str, Model] = {}

    def start(self) -> None:
        """It costs nothing until someone needs it."""
        if not self._models:
            self.idyom = IDyOM(Parameters())
            self._models = {"idyom": self.idyom, "lbdm": LBDM()}
            self._models |= {name: PitchPairs(name) for name in ("tp", "pmi")}

    def update(self, note: MelodyNote) -> None:
        for name, model in self._models.items():
            for strength in model.update(note):
                self.newest[name] = strength
