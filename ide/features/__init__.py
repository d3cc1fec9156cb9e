"""The features of the IDE, in no order that matters. None imports another, and any may be left out."""

from meshwright.ide.feature import Feature
from meshwright.ide.features.card import Cards
from meshwright.ide.features.card_costs import CardCosts
from meshwright.ide.features.creating import Creating
from meshwright.ide.features.debug.hangs import Hangs
from meshwright.ide.features.debug.measuring import Heating, Profiling, Tracing
from meshwright.ide.features.debug.points import Breaking
from meshwright.ide.features.debug.stepping import Stepping
from meshwright.ide.features.editing import Editing
from meshwright.ide.features.exchange import Exchange
from meshwright.ide.features.habits import Habits
from meshwright.ide.features.kernels import Kernels
from meshwright.ide.features.listing import Listing
from meshwright.ide.features.looking import Looking
from meshwright.ide.features.optimizing import Optimizing
from meshwright.ide.features.painting import Painting
from meshwright.ide.features.panels import Panels
from meshwright.ide.features.placing import Placing
from meshwright.ide.features.running import Running
from meshwright.ide.features.selecting import Selecting
from meshwright.ide.features.sweeping import Sweeping
from meshwright.ide.features.welcome import Welcome
from meshwright.ide.features.wiring import Wiring
from meshwright.ide.features.writing import Writing

FEATURES: list[type[Feature]] = [
    Breaking,
    CardCosts,
    Cards,
    Creating,
    Editing,
    Exchange,
    Habits,
    Hangs,
    Heating,
    Kernels,
    Listing,
    Looking,
    Optimizing,
    Painting,
    Panels,
    Placing,
    Profiling,
    Running,
    Selecting,
    Stepping,
    Sweeping,
    Tracing,
    Welcome,
    Wiring,
    Writing,
]
