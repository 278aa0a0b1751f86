"""Networks laid out as JaxMARL's baselines are, and a short IPPO run with its own evaluation.

Import it only after a JaxMARL game has been loaded, so that JAX runs with Arena's settings.
"""

import flax.linen as nn
import jax
import jax.numpy as jnp
import optax
from jaxmarl.wrappers.baselines import LogWrapper

WIDTH = 64


def _dense(size, gain=2**0.5):
    return nn.Dense(size, kernel_init=nn.initializers.orthogonal(gain))


class ActorCritic(nn.Module):
    """Feed-forward IPPO: `Dense_0` to `Dense_2` act, and the next three give the value."""

    actions: int

    @nn.compact
    def __call__(self, seen):
        outputs = []
        for size, gain in ((self.actions, 0.01), (1, 1.0)):
            hidden = nn.tanh(_dense(WIDTH)(seen))
            hidden = nn.tanh(_dense(WIDTH)(hidden))
            outputs.append(_dense(size, gain)(hidden))
        return outputs[0], outputs[1][..., 0]


class ScannedRNN(nn.Module):
    @nn.compact
    def __call__(self, memory, inputs):
        return nn.GRUCell(WIDTH)(memory, inputs)


class Recurrent(nn.Module):
    """One step of `qmix`, `mappo` or `ippo`. It returns the memory and the actions' scores."""

    actions: int
    algorithm: str

    @nn.compact
    def __call__(self, memory, seen):
        embedded = nn.relu(_dense(WIDTH)(seen))
        memory, trunk = ScannedRNN()(memory, embedded)
        hidden = trunk if self.algorithm == "qmix" else nn.relu(_dense(WIDTH)(trunk))
        scores = _dense(self.actions)(hidden)
        if self.algorithm == "ippo":
            critic = nn.relu(_dense(WIDTH)(trunk))
            _dense(1)(critic)
        return memory, scores


def _rollout(env, network, params, key, episodes):
    """Whole episodes of an environment with a fixed length, through `step` and the log wrapper."""
    logged, (first, rest) = LogWrapper(env), jax.random.split(key)

    def by_agent(values):
        return jnp.stack([values[agent] for agent in env.agents])

    def advance(carry, key):
        (observations, state), (acting, stepping) = carry, jax.random.split(key)
        logits, values = network.apply(params, seen := by_agent(observations))
        actions = jax.random.categorical(acting, logits)
        joint = dict(zip(env.agents, actions, strict=True))
        keys = jax.random.split(stepping, episodes)
        observations, state, rewards, _, _ = jax.vmap(logged.step)(keys, state, joint)
        kept = (seen, actions, _log_odds(logits, actions), values, by_agent(rewards))
        return (observations, state), kept

    start = jax.vmap(logged.reset)(jax.random.split(first, episodes))
    (_, state), steps = jax.lax.scan(advance, start, jax.random.split(rest, env.max_steps + 1))
    return steps, state.returned_episode_returns.mean(axis=1)


def _log_odds(logits, actions):
    return (jax.nn.log_softmax(logits) * jax.nn.one_hot(actions, logits.shape[-1])).sum(axis=-1)


def train_ippo(env, *, updates, episodes):
    """Returns the parameters, and a function from a seed to that many episodes' returns."""
    network = ActorCritic(env.action_space(env.agents[0]).n)
    blank = jnp.zeros(env.observation_space(env.agents[0]).shape)
    params = jax.jit(network.init)(jax.random.PRNGKey(0), blank)
    optimiser = optax.chain(optax.clip_by_global_norm(0.5), optax.adam(3e-3))
    rollout = jax.jit(lambda params, key: _rollout(env, network, params, key, episodes))

    def loss(params, seen, actions, old_odds, advantages, targets):
        logits, values = network.apply(params, seen)
        ratio = jnp.exp(_log_odds(logits, actions) - old_odds)
        gains = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
        clipped = jnp.minimum(ratio * gains, ratio.clip(0.8, 1.2) * gains)
        return 0.5 * ((values - targets) ** 2).mean() - clipped.mean()

    @jax.jit
    def update(params, moments, steps):
        seen, actions, odds, values, rewards = steps

        def look_back(later, step):
            (advantage, next_value), (reward, value) = later, step
            advantage = reward / 5 + 0.9 * next_value - value + 0.9 * 0.8 * advantage
            return (advantage, value), advantage

        ends = (jnp.zeros_like(values[0]),) * 2
        _, advantages = jax.lax.scan(look_back, ends, (rewards, values), reverse=True)

        def descend(carry, part):
            changes, moments = optimiser.update(jax.grad(loss)(carry[0], *part), carry[1])
            return (optax.apply_updates(carry[0], changes), moments), None

        batch = (seen, actions, odds, advantages, advantages + values)
        parts = [jnp.stack(jnp.split(each, 8, axis=2)) for each in batch]
        return jax.lax.scan(descend, (params, moments), parts)[0]

    moments = jax.jit(optimiser.init)(params)
    for number in range(updates):
        steps, _ = rollout(params, jax.random.PRNGKey(number))
        params, moments = update(params, moments, steps)
    return params, lambda seed: rollout(params, jax.random.PRNGKey(updates + seed))[1]


def _normalised(norm, x):
    if norm == "batch":
        return nn.BatchNorm(use_running_average=True)(x)
    return nn.LayerNorm()(x) if norm else x


class CNN(nn.Module):
    """The encoder of the Overcooked baselines. PQN's, with a `norm`, has no dense layer."""

    activation: object
    norm: str = ""

    @nn.compact
    def __call__(self, x):
        for window in ((5, 5), (3, 3), (2, 3)):
            x = self.activation(_normalised(self.norm, nn.Conv(6, window)(x)))
        x = x.reshape(len(x), -1)
        return x if self.norm else self.activation(_dense(WIDTH)(x))


class Convolutional(nn.Module):
    """One step of an Overcooked baseline. It returns the memory, and the scores with any value."""

    algorithm: str

    @nn.compact
    def __call__(self, memory, seen):
        family, _, variant = self.algorithm.partition("_")
        if family == "pqn":
            normalised = _normalised("batch", seen)
            x = CNN(nn.relu, variant)(normalised if variant == "batch" else seen)
            x = nn.relu(_normalised(variant, _dense(WIDTH)(x)))
            return memory, _dense(6)(x)
        if family != "ippo":
            x = _dense(WIDTH)(CNN(nn.relu)(seen))
            return memory, _dense(6)(nn.relu(x) if family == "vdn" else x)
        x, heads = CNN(nn.tanh)(seen), []
        if variant:
            memory, x = ScannedRNN()(memory, nn.LayerNorm()(x))
        for size in (6, 1):
            hidden = (nn.relu if variant else nn.tanh)(_dense(WIDTH)(x))
            heads.append(_dense(size)(hidden))
        return memory, jnp.concatenate(heads, axis=1)
