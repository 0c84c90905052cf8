"""The privacy limit that models and saved files share."""

# The least number of individuals behind any label, time, direction or centre that is stored.
MIN_GROUP_SIZE = 5
