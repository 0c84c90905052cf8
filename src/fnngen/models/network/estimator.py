"""The base class of NN and FNN, which differ only in their inputs and layers."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from copy import copy
from dataclasses import replace
from typing import ClassVar, Self

import numpy as np
import torch

from fnngen.data.dataset import Dataset
from fnngen.data.splits import assign_published_folds, draw_training_mask
from fnngen.errors import FitError, make_unknown_name_error
from fnngen.models.base import Model, drop_genotypes
from fnngen.models.coding import select_widest_coding
from fnngen.models.covariates import Covariates
from fnngen.models.network.adadelta import AdadeltaSolver
from fnngen.models.network.batch import (
    as_batch,
    cast_floats,
    concatenate_batches,
    find_device,
    get_shapes,
)
from fnngen.models.network.cross_validation import (
    CrossValidatedSolver,
    build_fold_problem,
    draw_fold_masks,
)
from fnngen.models.network.distinct import MergedRows, find_mergeable_rows
from fnngen.models.network.fast import FastSolver
from fnngen.models.network.layers import Layer, run_forward
from fnngen.models.network.objective import Objective, Targets
from fnngen.models.network.solver import Problem, Solver
from fnngen.models.tuning import choose_lambda
from fnngen.r_random import RGenerator
from fnngen.seeds import PUBLISHED_SEED, Seed

SOLVERS: dict[str, type[Solver]] = {"fast": FastSolver, "adadelta": AdadeltaSolver}
MAX_PREDICTION_SIZE = 2**23  # genotypes in one forward pass


class NetworkModel(Model):
    """`weights_` holds a matrix for each layer, with the rows (bias, covariates, inputs)."""

    default_lambdas: ClassVar[tuple[float, ...]]
    is_coding_candidate = False  # if true, the validation loss is needed even for a single λ
    coding: str
    hidden: int | Sequence[int]
    depth: int
    lambdas: Sequence[float] | float | None
    tuning: str
    solver: str
    max_iter: int | None
    device: str
    random_state: Seed | None

    def _uses_folds(self) -> bool:
        is_published = self.solver != "fast" or self.random_state == PUBLISHED_SEED
        return self.tuning == "folds" and not is_published

    def _prepare_fit(self, data: Dataset) -> Dataset:
        """Fit the mean and the covariates first: the genotypes' penalty would shrink them too."""
        self.baseline_ = None
        if not self._uses_folds():
            return super()._prepare_fit(data)
        baseline = Covariates(smooth=self.has_time_axis, binary=data.binary)
        baseline.fit_each([baseline], [drop_genotypes(data)])
        self.baseline_ = baseline
        fitted = baseline.predict_link(drop_genotypes(data))
        fitted = fitted.astype(np.result_type(data.phenotypes, np.float32))
        if data.binary:
            return super()._prepare_fit(replace(data, offsets=fitted))
        return super()._prepare_fit(replace(data, phenotypes=data.phenotypes - fitted))

    def _fit_input_layout(self, data: Dataset) -> None:
        """Set the learned attributes that define the inputs and the hidden layers."""

    def _fit_output_layout(self, data: Dataset) -> None:
        """Set the learned attributes that define the last layer. `Transfer` repeats this step."""
        self.n_outputs_ = data.phenotypes.shape[1]

    def _build_inputs(self, data: Dataset) -> np.ndarray:
        """Return samples × (1, covariates, features)."""
        raise NotImplementedError

    def _build_layers(self, input_count: int, data: Dataset, penalised: bool) -> tuple[Layer, ...]:
        """Build the layers. Prediction passes `penalised=False`, since it needs no penalties."""
        raise NotImplementedError

    def _build_targets(self, data: Dataset) -> Targets:
        observed = ~np.isnan(data.phenotypes)
        offsets = None if data.offsets is None else as_batch(data.offsets)
        if observed.all():
            return Targets(as_batch(data.phenotypes), binary=data.binary, offsets=offsets)
        values = as_batch(np.nan_to_num(data.phenotypes))
        weights = as_batch(observed).to(values.dtype)
        return Targets(values, weights, binary=data.binary, offsets=offsets)

    def _get_hidden_sizes(self) -> list[int]:
        sizes = [self.hidden] * self.depth if np.ndim(self.hidden) == 0 else self.hidden
        return np.asarray(sizes, dtype=int).tolist()

    def objective(self, data: Dataset, penalised: bool = True) -> Objective:
        """Build the network's objective on `data`, as a batch of size one."""
        inputs = self._build_inputs(data)
        layers = self._build_layers(inputs.shape[1], data, penalised)
        return Objective(as_batch(inputs), layers, self._build_targets(data))

    def _build_problem(self, data: Dataset, rng: np.random.Generator) -> Problem:
        """Build the objective, and split its rows for the choice of λ."""
        if self._uses_folds():
            training_masks = draw_fold_masks(data, rng)
        elif self.random_state == PUBLISHED_SEED:
            training_masks = [data.observed_in(assign_published_folds(data, 5) < 4)]
        else:
            training_masks = [data.observed_in(draw_training_mask(data, rng))]
        merged = self._merge_rows(data, training_masks[0]) if len(training_masks) == 1 else None
        if merged is None:
            objective = self.objective(data)
        else:
            training, validation = merged
            merged_data, counts = training | validation
            objective = self.objective(merged_data)
            targets = objective.targets._replace(weights=as_batch(counts), merged=True)
            objective = objective._replace(targets=targets)
            training_masks = [np.arange(len(merged_data)) < len(training.data)]
        if self._uses_folds():
            return build_fold_problem(objective, training_masks, data if merged is None else None)
        training_rows = np.flatnonzero(training_masks[0])
        validation_rows = np.flatnonzero(~training_masks[0])
        return Problem(objective, as_batch(training_rows), as_batch(validation_rows))

    def _merge_rows(
        self, data: Dataset, training_mask: np.ndarray
    ) -> tuple[MergedRows, MergedRows] | None:
        """Return the merged training and validation samples, or None if too few rows repeat."""
        if (distinct := find_mergeable_rows(data)) is None:
            return None
        if not (self._tunes_lambda() or self.is_coding_candidate):
            training_mask = np.ones_like(training_mask)
        training = MergedRows.from_samples(data, distinct, training_mask)
        validation = MergedRows.from_samples(data, distinct, ~training_mask)
        return training, validation

    def _tunes_lambda(self) -> bool:
        return self.lambdas is None or np.size(self.lambdas) > 1

    def _get_default_lambdas(self) -> Sequence[float]:
        return self.default_lambdas

    def _get_solvers(self) -> Mapping[str, type[Solver]]:
        return SOLVERS

    @classmethod
    def _fit_models(cls, models: Sequence[Self], datasets: Sequence[Dataset]) -> None:
        if models[0].coding == "auto":
            cls._fit_best_coding(models, datasets)
            return
        for model, data in zip(models, datasets, strict=True):
            model._fit_input_layout(data)
            model._fit_output_layout(data)
        cls.fit_weights(models, datasets)

    @classmethod
    def _fit_best_coding(cls, models: Sequence[Self], datasets: Sequence[Dataset]) -> None:
        """Fit each coding on the same split, and keep the one with the lower validation loss."""
        additive = [copy(model) for model in models]
        for candidate in additive:
            candidate.coding = "additive"
            candidate.is_coding_candidate = True
            if candidate.random_state is None:
                candidate.random_state = int(np.random.default_rng().integers(2**32))
        dominance = {
            index: copy(additive[index]).set_params(coding="dominance")
            for index, data in enumerate(datasets)
            if select_widest_coding("auto", data.genotypes) == "dominance"
        }
        cls._fit_models(additive, datasets)
        if dominance:
            cls._fit_models(list(dominance.values()), [datasets[index] for index in dominance])
        for index, model in enumerate(models):
            candidates = (additive[index], dominance.get(index, additive[index]))
            best = min(candidates, key=lambda candidate: candidate.held_out_loss_ or 0)
            for name, value in vars(best).items():
                if name.endswith("_"):
                    setattr(model, name, value)

    @classmethod
    def fit_weights(
        cls,
        models: Sequence[Self],
        datasets: Sequence[Dataset],
        restrict_objective: Callable[[Objective], Objective] = lambda objective: objective,
    ) -> None:
        """Tune and fit models whose layouts are set. `restrict_objective` may freeze layers."""
        batches = defaultdict(list)
        for model, data in zip(models, datasets, strict=True):
            seed = model.random_state
            rng = RGenerator(1) if seed == PUBLISHED_SEED else np.random.default_rng(seed)
            problem = model._build_problem(data, rng)
            problem = problem._replace(objective=restrict_objective(problem.objective))
            batches[get_shapes(problem)].append((model, problem, rng))
        for batch in batches.values():
            cls._solve_problems(*zip(*batch, strict=True))

    @classmethod
    @torch.inference_mode()
    def _solve_problems(
        cls,
        models: Sequence[Self],
        problems: Sequence[Problem],
        rngs: Sequence[np.random.Generator],
    ) -> None:
        template = models[0]  # the models differ only in their seeds
        solvers = template._get_solvers()
        if template.solver not in solvers:
            raise make_unknown_name_error("solver", template.solver, solvers)
        problem = concatenate_batches(problems, find_device(template.device))
        solver_class = CrossValidatedSolver if template._uses_folds() else solvers[template.solver]
        solver = solver_class(problem, rngs, template.max_iter)
        min_losses = np.full(len(models), np.inf)

        def compute_losses(lambdas: Sequence[float], members: np.ndarray) -> np.ndarray:
            losses = solver.compute_validation_losses(lambdas, members)
            min_losses[members] = np.fmin(min_losses[members], np.fmin.reduce(losses))
            return losses

        default_lambdas = template._get_default_lambdas()
        lambdas = choose_lambda(compute_losses, template.lambdas, default_lambdas, len(models))
        if template.is_coding_candidate and np.isinf(min_losses).all():
            compute_losses(lambdas[:1].tolist(), np.arange(len(models)))
        weights = [w.double().cpu().numpy() for w in solver.fit(lambdas)]
        is_tuned = template._tunes_lambda()
        for index, (model, loss) in enumerate(zip(models, min_losses, strict=True)):
            model.weights_ = [w[index] for w in weights]
            model.lambda_ = float(lambdas[index])
            model.shrinkage_ = solver.get_shrinkage(index, model.lambda_) if is_tuned else 1.0
            model.weights_[-1] = model.shrinkage_ * model.weights_[-1]
            model.held_out_loss_ = float(loss) if np.isfinite(loss) else None
            if not all(np.isfinite(w).all() for w in model.weights_):
                raise FitError(f"The fit of {cls.__name__} diverged at λ = {model.lambda_:g}.")

    @torch.inference_mode()
    def _predict(self, data: Dataset) -> np.ndarray:
        if (distinct := find_mergeable_rows(data)) is not None:
            return self._predict(data.take(distinct.first_indices))[distinct.labels]
        if data.visits is None and len(data) > 1 and data.genotypes.size > MAX_PREDICTION_SIZE:
            halves = np.array_split(np.arange(len(data)), 2)
            return np.vstack([self._predict(data.take(rows)) for rows in halves])
        inputs, layers, targets = cast_floats(self.objective(data, penalised=False), torch.float64)
        outputs, _ = run_forward(inputs, layers, tuple(map(as_batch, self.weights_)))
        return targets.evaluate_outputs(outputs)[0].numpy()
