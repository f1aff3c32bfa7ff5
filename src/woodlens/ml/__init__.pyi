from .cache import Cache as Cache
from .method import (
    Method as Method,
    RunOptions as RunOptions,
    Settings as Settings,
    call_with as call_with,
    checked_settings as checked_settings,
    settings_of as settings_of,
)
from .percentile_mlp import secant_mlp as secant_mlp, stepwise as stepwise
from .percentiles import FEATURE_NAMES as FEATURE_NAMES, percentile_features as percentile_features
from .runtime import OnnxNetwork as OnnxNetwork, Tile as Tile, open_session as open_session, tiles as tiles
from .statistics import (
    FOLDS as FOLDS,
    Link as Link,
    equal_links as equal_links,
    fit_temperature as fit_temperature,
    grouped_folds as grouped_folds,
    groups_per_class as groups_per_class,
    joined as joined,
)
from .steps import (
    Activation as Activation,
    Affine as Affine,
    Examples as Examples,
    Fitted as Fitted,
    FuzzyGrid as FuzzyGrid,
    FuzzyRules as FuzzyRules,
    Graph as Graph,
    Kernel as Kernel,
    Neighbours as Neighbours,
    Stage as Stage,
    Standardise as Standardise,
    Step as Step,
    TNorm as TNorm,
    Trees as Trees,
    affine as affine,
    fit_stages as fit_stages,
    run_steps as run_steps,
    softmax as softmax,
)
