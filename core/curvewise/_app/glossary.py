"""Short help on each statistical term that the dashboard shows."""

HELP = {
    "y": "The outcome: what you want to explain or predict. Numbers, or two answers such as yes and no.",
    "x": "The input: the numbers or dates that y may depend on.",
    "group": "Each value of this column gets a curve of its own.",
    "covariates": "Other columns to allow for. The curve then shows y against x among rows that are alike in these.",
    "weights": "A row with twice the weight pulls twice as hard on the curve. Use it when some rows are more precise, "
    "such as means of more measurements.",
    "cluster": "Names the unit that several rows come from, such as a patient or a country. Intervals then allow for "
    "those rows being alike, and validation holds out whole units.",
    "label": "Names the rows in tooltips and checks.",
    "model": "The model that Shape, Understand and the exports describe. It follows the recommendation until you "
    "pick another.",
    "distribution": "How y scatters around the curve. Automatic means yes/no when y has two values, and otherwise an "
    "ordinary bell-shaped scatter.",
    "errors": "How intervals are worked out. Classical ones assume an even scatter; robust ones do not. The curve "
    "itself is the same either way.",
    "variance": "For measurements whose scatter grows with their size. These are the 1/y and 1/y² weightings of lab "
    "software, taken from the fitted curve.",
    "cv": "Cross-validation splits the rows into this many folds, and predicts each from a fit to the others. "
    "0 skips it.",
    "holdout": "A share of the rows that no model sees, kept as one last test of prediction.",
    "seed": "Fixes the random split into folds, so that the result can be repeated.",
    "log": "Each step along the axis multiplies the value, which spreads out crowded small values. It changes only "
    "the picture, not the fits.",
    "prediction": "Where one new row is likely to fall. It is wider than the interval for the mean.",
    "simultaneous": "Widens the intervals so that they hold along the whole curve at once, not just at each x alone.",
    "median": "The typical row in place of the average one. They differ when y was transformed.",
    "level": "How often intervals made this way cover the truth.",
    "given": "Curves hold each covariate at its mean unless you set it here.",
    "bootstrap": "Refits the model to many random resamples of the rows, and reads intervals from how the refits vary.",
    "slope": "How fast y changes for a small step in x. Where the band covers zero, y may be level.",
    "nested": "An F test of whether this model's extra terms improve on a simpler model that is a special case of it.",
    "combination": "Multiply each coefficient by a number and add them up, to get that sum's interval.",
}

# By the name of a column in the library's tables: its heading, and its help.
COLUMNS: dict[str, tuple[str, str | None]] = {
    "cv_rmse": (
        "Prediction error",
        "The typical miss, in y's units, on rows that the model did not see (cross-validated root mean square error). "
        "Lower is better.",
    ),
    "cv_rmse_se": ("± error", "How much the prediction error varies between folds (its standard error)."),
    "holdout_rmse": ("Final test", "The typical miss on the rows that were set aside."),
    "score": ("Score", "Misfit plus a price for complexity, counted from the best model. Lower is better."),
    "edf": ("Complexity", "How many numbers the model estimates, in effect (effective degrees of freedom)."),
    "r2": ("R²", "The share of y's variation that the curve accounts for. A wigglier curve always gets more."),
    "adj_r2": ("Adjusted R²", "R², less what that many terms would explain by chance."),
    "sigma": ("Scatter", "The standard deviation of the rows around the curve, in y's units."),
    "aic": ("AIC", "Misfit plus a light price for complexity. Lower is better; only differences matter."),
    "aicc": ("AICc", "Misfit plus a light price for complexity. Lower is better; only differences matter."),
    "bic": ("BIC", "Misfit plus a heavier price for complexity. Lower is better; only differences matter."),
    "n": ("Rows", None),
    "sse": ("Sum of squares", "The sum of the squared gaps between the rows and the curve."),
    "loglik": ("Log-likelihood", "How probable the rows are under the model. Higher is better."),
    "df_resid": ("Spare rows", "Rows less complexity (residual degrees of freedom)."),
    "shortlisted": ("Shortlist", "The data cannot rule this model out."),
    "estimate": ("Estimate", None),
    "std_error": ("Standard error", "How much the estimate would vary from one sample to the next."),
    "low": ("Low", "The lower end of the interval."),
    "high": ("High", "The upper end of the interval."),
    "p_value": ("p-value", "The chance of a result this far from zero if the truth were zero. It is not its size."),
    "extrapolated": ("No data here", "This x lies outside the rows, or in a wide gap between them."),
    "fitted": ("Fitted", "The curve's height at this row."),
    "residual": ("Residual", "y minus the curve."),
    "standardized": ("Standardized", "The residual in standard deviations. Beyond ±3 is unusual."),
    "leverage": ("Leverage", "From 0 to 1, how much the curve at this row follows the row itself."),
    "influence": ("Influence", "How far the curve moves when this row is left out (Cook's distance)."),
}
