"""What CleanRL's scripts leave out of the `.cleanrl_model` files that `--save-model` writes."""

from dataclasses import replace
from typing import Any

from arena.agents.checkpoints.request import Request
from arena.agents.checkpoints.saved import Saved, within
from arena.errors import MissingOption

SUFFIX = ".cleanrl_model"


def as_its_script_plays(request: Request, saved: Saved) -> Saved:
    """Gives the actor's part, and fills in the options that the user has not set."""
    options, named = request.options, request.name.endswith(SUFFIX)
    # DDPG and TD3 save their actor and then their critics.
    listed = "0.fc_mu.weight" in saved.tensors and "1.fc3.weight" in saved.tensors
    listed = listed or (named and request.continuous and "0.params.Dense_0.kernel" in saved.tensors)
    if listed and not options.layers:
        saved = replace(saved, tensors=within(saved.tensors, "0."), scope="0.")
    if not named:
        return saved
    parts, known = {key.partition(".")[0] for key in saved.tensors}, dict[str, Any]()
    is_ppo = "critic" in parts and bool(parts & {"actor", "actor_mean"})
    learns_values = not request.continuous and parts in ({"network"}, {"params"}, {"model_weights"})
    if not (listed or is_ppo or learns_values):
        return saved
    if "actor_mean" in parts and not (options.sets_normalisation or options.activation):
        raise MissingOption(
            f"{request.name} looks like the model of CleanRL's ppo_continuous_action.py, which "
            "normalises observations and does not save the statistics. Save them too, as in "
            "rms = envs.envs[0].get_wrapper_attr('obs_rms'); np.savez('obs.npz', mean=rms.mean, "
            "var=rms.var), and set normalize=obs.npz. If it did not normalise, set normalize=none.",
            "normalize",
            ("none",),
        )
    if "actor_mean" in parts and options.sets_normalisation and options.normalize != "none":
        known["obs_clip"] = options.obs_clip or 10.0
    # No trial weighs other settings: a weak policy often plays better under a wrong one.
    if not options.activation:
        known["activation"] = ["tanh" if is_ppo else "relu"]
        request.assume(
            f"Its activation is {known['activation'][0]}, as in CleanRL. Set activation= if not."
        )
    if learns_values and not options.output:
        known["output"] = "q_values"
        request.assume("It is one of CleanRL's Q-networks. Set output=logits if not.")
    if "actor_mean" in parts and not options.squash:
        known["squash"] = "clip"
    if listed and "params" in parts and not options.squash:
        known["squash"] = "tanh"
    request.options = options.model_copy(update=known)
    return saved
