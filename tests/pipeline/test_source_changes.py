"""A mute or pause stays with its input when the config's sources are renamed or readdressed."""

import random

import pytest

from tests.support.simulation import simulate_scenario

INITIAL = "desk=a hall=b yard=c"
COMMANDS = [("listening", "OFF"), ("meeting", "PAUSE")]


async def restart_service(simulation, sources, login=""):
    """`sources` is a list such as "desk=a hall=b", of names and camera hosts."""
    await simulation.stop()
    pairs = (item.split("=") for item in sources.split())
    await simulation.start(
        sources=[{"name": name, "url": f"rtsp://{login}{host}.invalid/"} for name, host in pairs]
    )


def get_public_slugs(simulation):
    return {
        slug
        for slug, pipeline in simulation.service.pipelines.items()
        if not pipeline.is_muted and pipeline.status.meeting != "paused"
    }


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize(
    ("configs", "expected"),
    [
        (["office=a hall=b yard=c"], "hall yard"),
        (["office=x hall=b yard=c"], "hall yard"),
        (["office=a desk=x hall=b yard=c"], "hall yard"),
        (["office=a desk=b yard=c"], "yard"),
        (["desk=b hall=a yard=c"], "yard"),
        (["desk=y hall=x yard=c"], "yard"),
        (["hall=a yard=c"], "yard"),
        (["hall=x yard=c"], "yard"),
        (["desk=x hall=b yard=c"], "hall yard"),
        (["desk=a copy=a hall=b yard=c"], "hall yard"),
        (["hall=b yard=c", "hall=a yard=c"], "yard"),
        (["hall=b yard=c", "office=x hall=b yard=c"], "hall yard"),
        (["desk=x hall=b yard=c", "desk=x office=a hall=b yard=c"], "hall yard"),
        # These changes cannot have moved the input `a`.
        (["desk=a hall=x garden=c porch=y"], "hall garden porch"),
        (["desk=a hall=c yard=b"], "hall yard"),
        (["hall=b yard=c", "hall=x yard=c"], "hall yard"),
    ],
)
@simulate_scenario
async def test_private_input_stays_private(simulation, command, configs, expected):
    await restart_service(simulation, INITIAL)
    simulation.execute_command("start")
    simulation.send_command(*command)
    for sources in [*configs, configs[-1]]:
        await restart_service(simulation, sources)
    assert get_public_slugs(simulation) == set(expected.split())


@simulate_scenario
async def test_mute_has_a_reason_and_can_be_switched_off(simulation):
    await restart_service(simulation, INITIAL)
    simulation.send_command("listening", "OFF")
    await restart_service(simulation, "desk=b hall=a")
    assert "'desk' renamed" in simulation.get_status("hall").reason
    simulation.send_command("listening", "ON", "hall")
    await restart_service(simulation, "desk=b hall=a")
    assert get_public_slugs(simulation) == {"hall"}


@simulate_scenario
async def test_new_password_is_not_a_new_input(simulation):
    await restart_service(simulation, INITIAL, "admin:old@")
    simulation.send_command("listening", "OFF")
    await restart_service(simulation, INITIAL, "admin:new@")
    assert get_public_slugs(simulation) == {"hall", "yard"}


@pytest.mark.parametrize(("sources", "is_muted"), [("desk=b hall=a", True), ("desk=x", False)])
@simulate_scenario
async def test_meeting_does_not_record_the_input_of_another_source(simulation, sources, is_muted):
    await restart_service(simulation, INITIAL)
    simulation.execute_command("start")
    await restart_service(simulation, sources)
    assert simulation.service.pipelines["desk"].is_muted == is_muted


@pytest.mark.parametrize("seed", range(10))
@simulate_scenario
async def test_random_config_changes_never_unmute_an_input(simulation, seed):
    rng, muted_hosts = random.Random(seed), {}  # By slug, until that slug is switched on
    for _ in range(12):
        count = rng.randint(1, 3)
        names = rng.sample(["desk", "hall", "yard", "porch"], count)
        hosts = dict(zip(names, rng.sample("abcd", count), strict=True))
        await restart_service(simulation, " ".join(map("=".join, hosts.items())))
        assert not {hosts[slug] for slug in get_public_slugs(simulation)} & {*muted_hosts.values()}
        slug = rng.choice(names)
        if simulation.service.pipelines[slug].is_muted:
            muted_hosts = {k: v for k, v in muted_hosts.items() if k != slug and v != hosts[slug]}
            simulation.send_command("listening", "ON", slug)
        else:
            muted_hosts[slug] = hosts[slug]
            simulation.send_command("listening", "OFF", slug)
