"""What the web UI keeps of Assist's results."""

from wsbridge.core.bus import EventBus
from wsbridge.core.clock import Clock
from wsbridge.core.events import Event
from wsbridge.core.privacy import LOCAL, PAUSED
from wsbridge.integrations.web.history import EventHistory
from wsbridge.triggers.events import AssistResult
from wsbridge.triggers.settings import TriggerConfig

TRIGGER = TriggerConfig(id="assist.en", sentences=("x",))


def test_reply_is_shown_except_in_a_pause_and_is_discarded_with_its_text():
    bus, history = EventBus(), EventHistory(Clock(), lambda: None)
    bus.subscribe(Event, history.handle_event, LOCAL)
    bus.timelines["desk"].set_audiences(10, PAUSED)
    bus.publish(AssistResult(TRIGGER, "add milk", True, "Added milk", 1, 2, source="desk"))
    bus.publish(AssistResult(TRIGGER, "add tea", True, "Added tea", 11, 12, source="desk"))
    assert [(item["result"], item["reply"]) for item in history.fired] == [("done", "Added milk")]
    history.discard_text(0, 5)
    assert "milk" not in str(history.fired)
