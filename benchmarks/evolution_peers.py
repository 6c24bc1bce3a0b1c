"""gymnax, evosax and neat-python, set up for the same jobs as sengi. Networks are inputs-16-outputs with tanh."""

import tempfile
from pathlib import Path

import gymnasium
import gymnax
import jax
import jax.numpy as jnp
import neat
import numpy as np
import optax
from evosax.algorithms import CMA_ES, Open_ES, SimpleGA

HIDDEN, POPULATION, EPISODES = 16, 256, 4


def gymnax_scorer(name, task):
    """score(params, keys) for flat parameters in sengi's layout. It stops once every episode has ended."""
    environment, settings = gymnax.make(name)
    discrete = hasattr(environment.action_space(settings), "n")

    def act(params, seen):
        first, second = (
            part.reshape(rows, -1)
            for part, rows in zip(
                jnp.split(params, [(task.inputs + 1) * HIDDEN]), (task.inputs + 1, HIDDEN + 1), strict=True
            )
        )
        hidden = jnp.tanh((seen[:, None] * first[:-1]).sum(axis=0) + first[-1])
        outputs = (hidden[:, None] * second[:-1]).sum(axis=0) + second[-1]
        space = environment.action_space(settings)
        return outputs.argmax() if discrete else outputs.clip(space.low, space.high)

    def step(params, key, seen, state):
        return environment.step_env(key, state, act(params, seen), settings)[:4]

    def score(params, keys):
        params, keys = jnp.repeat(params, len(keys), axis=0), jnp.tile(keys, len(params))

        def advance(carry):
            time, seen, state, on, total = carry
            seen, state, reward, done = jax.vmap(step)(params, keys, seen, state)
            return time + 1, seen, state, on & ~done, total + on * reward.reshape(-1)

        start = (
            0,
            *jax.vmap(environment.reset_env, (0, None))(keys, settings),
            jnp.ones(len(keys), bool),
            jnp.zeros(len(keys)),
        )
        return jax.lax.while_loop(lambda carry: (carry[0] < task.steps) & carry[3].any(), advance, start)[-1]

    return score


def evosax_searches(name, task):
    """For each algorithm, a function of a seed that yields a list of contenders after each jitted generation."""
    score, zeros = (
        gymnax_scorer(name, task),
        jnp.zeros((task.inputs + 1) * HIDDEN + (HIDDEN + 1) * task.outputs),
    )
    algorithms = {
        "CMA_ES": CMA_ES(POPULATION, zeros),
        "Open_ES": Open_ES(
            POPULATION, zeros, optimizer=optax.adam(0.1), std_schedule=optax.constant_schedule(0.5)
        ),
        "SimpleGA": SimpleGA(POPULATION, zeros, std_schedule=optax.constant_schedule(0.2)),
    }

    def searching(algorithm):
        settings = algorithm.default_params

        @jax.jit
        def generation(key, state):
            key, asking, playing, telling = jax.random.split(key, 4)
            members, state = algorithm.ask(asking, state, settings)
            fitness = score(members, jax.random.split(playing, EPISODES)).reshape(POPULATION, -1).mean(axis=1)
            state, _ = algorithm.tell(telling, members, -fitness, state, settings)
            best = members[fitness.argmax()]
            return key, state, jnp.stack([best, getattr(state, "mean", best)])

        def search(seed):
            key, normal = (
                jax.random.key(seed),
                np.random.default_rng(seed).normal(size=(POPULATION, len(zeros))).astype(np.float32),
            )
            start = (
                (normal, jnp.full(POPULATION, jnp.inf))
                if isinstance(algorithm, SimpleGA)
                else (0.3 * normal[0],)
            )
            state = algorithm.init(key, *start, settings)
            while True:
                key, state, contenders = generation(key, state)
                yield np.asarray(contenders)

        return search

    return {title: searching(algorithm) for title, algorithm in algorithms.items()}


def play(environment, policy, seed):
    (seen, _), total, over = environment.reset(seed=seed), 0.0, False
    while not over:
        seen, reward, *endings, _ = environment.step(policy(seen))
        total, over = total + reward, any(endings)
    return total


def _neat_config(seed):
    genes = "".join(
        f"{gene}_init_mean = {mean}\n{gene}_init_stdev = {spread}\n{gene}_max_value = 30\n{gene}_min_value = -30\n"
        f"{gene}_mutate_power = {spread / 2}\n"
        f"{gene}_mutate_rate = {spread * 0.75}\n{gene}_replace_rate = {spread / 10}\n"
        for gene, mean, spread in (("bias", 0, 1), ("weight", 0, 1), ("response", 1, 0))
    )
    text = f"""
[NEAT]
fitness_criterion = max
fitness_threshold = 1e9
pop_size = 150
reset_on_extinction = False
no_fitness_termination = False
seed = {seed}
[DefaultGenome]
num_inputs = 4
num_hidden = 0
num_outputs = 1
feed_forward = True
initial_connection = full_direct
activation_default = tanh
activation_options = tanh
activation_mutate_rate = 0
aggregation_default = sum
aggregation_options = sum
aggregation_mutate_rate = 0
enabled_default = True
enabled_mutate_rate = 0.01
conn_add_prob = 0.5
conn_delete_prob = 0.5
node_add_prob = 0.2
node_delete_prob = 0.2
compatibility_disjoint_coefficient = 1
compatibility_weight_coefficient = 0.5
{genes}
[DefaultSpeciesSet]
compatibility_threshold = 3
[DefaultStagnation]
species_fitness_func = max
max_stagnation = 20
species_elitism = 2
[DefaultReproduction]
elitism = 2
survival_threshold = 0.2
min_species_size = 2
"""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "config").write_text(text)
        parts = neat.DefaultGenome, neat.DefaultReproduction, neat.DefaultSpeciesSet, neat.DefaultStagnation
        return neat.Config(*parts, str(Path(folder, "config")))


def neat_search(seed):
    """Yields the policy of each generation's best genome on CartPole."""
    config, environment, random = (
        _neat_config(seed),
        gymnasium.make("CartPole-v1"),
        np.random.default_rng(seed),
    )
    population, leaders = neat.Population(config), []

    def policy(genome):
        network = neat.nn.FeedForwardNetwork.create(genome, config)
        return lambda seen: int(network.activate(seen.tolist())[0] > 0)

    def evaluate(genomes, config):
        seeds = random.integers(2**31, size=EPISODES).tolist()
        for _, genome in genomes:
            genome.fitness = np.mean([play(environment, policy(genome), seed) for seed in seeds])
        leaders.append(max((genome for _, genome in genomes), key=lambda genome: genome.fitness))

    while True:
        population.run(evaluate, 1)
        yield policy(leaders[-1])


def evosax_on_gymnasium(task, network, seed, goes_on):
    """The mean of evosax's CMA-ES, after as many generations as `goes_on()` allows. sengi's loop plays the episodes."""
    algorithm = CMA_ES(64, jnp.zeros(network.params.size))
    settings, key = algorithm.default_params.replace(std_init=0.3), jax.random.key(seed)
    state = algorithm.init(key, jnp.asarray(network.params), settings)
    ask, tell, random = jax.jit(algorithm.ask), jax.jit(algorithm.tell), np.random.default_rng(seed)
    while goes_on():
        key, asking, telling = jax.random.split(key, 3)
        members, state = ask(asking, state, settings)
        fitness = task.score(network, np.asarray(members), np.arange(64), np.full(64, random.integers(2**31)))
        state, _ = tell(telling, members, -jnp.asarray(fitness), state, settings)
    return network.like(np.asarray(state.mean))
