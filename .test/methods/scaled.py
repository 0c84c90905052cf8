from sklearn.linear_model import Ridge
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler


def make_scaled_ridge(alpha: float = 1) -> Pipeline:
    return make_pipeline(StandardScaler(), Ridge(alpha))
