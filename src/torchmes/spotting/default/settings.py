from dataclasses import dataclass
@dataclass(frozen=True)
class DefaultRules:
    sensitivity: float=1
