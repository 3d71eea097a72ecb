import pytest

from streamseg import StreamsegError
from streamseg.config.settings import Settings
from streamseg.service.devices import port_names
from streamseg.service.web.origins import Origins


def load(tmp_path, text, **options):
    (tmp_path / "show.toml").write_bytes(text.encode("utf-8-sig"))
    return Settings.load(tmp_path / "show.toml", options)


def test_options_override_the_file(tmp_path):
    text = 'Port = 9000\r\nidle-after = "4"\r\nmidi = "Piano"\r\nplay = ["a.mid"]\r\nnotes = true'
    settings = load(tmp_path, text, port=9001, notes=False)
    assert (settings.port, settings.idle_after, settings.notes) == (9001, 4, False)
    assert (settings.midi, settings.play) == (("Piano",), (str(tmp_path / "a.mid"),))


def test_a_models_parameters_go_with_it(tmp_path):
    text = 'model = "lbdm"\n[parameters]\nk = 1\nwindow-notes = 8'
    assert load(tmp_path, text, parameters={"k": 2}).parameters == {"k": 2, "window_notes": 8}
    assert load(tmp_path, text, model="auto").parameters == {}
    assert load(tmp_path, text, model="LBDM").parameters == {"k": 1, "window_notes": 8}


def test_an_option_overrides_a_streams_own_control_too(tmp_path):
    text = "[streams.piano]\nSensitivity = 0.7\nmin-interval = 2\ngrain = 'None'"
    streams = load(tmp_path, text, sensitivity=0.2).streams
    assert streams == {"piano": {"min_interval": 2, "grain": None}}


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("sensitivty = 1", "no setting 'sensitivty'; did you mean 'sensitivity'"),
        ("port = true", "port: expected a whole number"),
        ("sensitivity = 7", "sensitivity must be from 0 to 1"),
        ("grain = nan", "grain must be from"),
        ("[streams.piano]\nsensitivity = 7", "stream 'piano': sensitivity must be from 0 to 1"),
        ("[streams.piano]\ngrian = 7", "did you mean 'grain'"),
        ("[streams]\ngrain = 7", "under a line such as"),
        ("\nmodel = auto", "line 2"),
    ],
)
def test_a_mistake_in_the_file_is_named(tmp_path, text, words):
    with pytest.raises(StreamsegError, match=f"show.toml: .*{words}"):
        load(tmp_path, text)


@pytest.mark.parametrize(
    ("names", "stable"),
    [
        (["P-45:P-45 MIDI 1 20:0", "P-45:P-45 MIDI 1 128:0"], "P-45 MIDI 1"),
        (
            ["a2j:Nord [20] (capture): In", "a2j:Nord [24] (capture): In"],
            "a2j:Nord (capture): In",
        ),
        (["Keystation 49", "2- Keystation 49"], "Keystation 49"),
    ],
)
def test_a_name_survives_replugging(names, stable):
    assert {port_names.stable(name) for name in names} == {stable}


def test_port_1_is_not_port_10():
    names = ["Hub:Hub Port 10 20:9", "Hub:Hub Port 1 20:0"]
    assert port_names.matching("port 1", names) == names[1:]
    assert port_names.matching("port 1", names[:1]) == []
    assert port_names.matching("Hub:Hub Port 10 24:9", names) == names[:1]


def test_only_keyboards_are_heard_unasked():
    others = [
        "Midi Through:Midi Through Port-0 14:0", "IAC Driver Bus 1", "loopMIDI Port 1",
        "Launchkey MK3 49 LKMK3 DAW Out", "streamseg:streamseg 128:0",
    ]  # fmt: skip
    keyboards = ["Launchkey MK3 49 LKMK3 MIDI Out", "Dawson Piano", "streamseg fan club"]
    assert list(filter(port_names.is_keyboard, others + keyboards)) == keyboards


@pytest.mark.parametrize(
    ("origin", "host", "admitted"),
    [
        (None, "127.0.0.1:8765", True),
        (None, "[::1]:8765", True),
        ("http://localhost:8765", "localhost:8765", True),
        ("https://visuals.example", "127.0.0.1:8765", True),
        ("https://visuals.example.evil.test", "127.0.0.1:8765", False),
        ("http://localhost:3000", "localhost:8765", False),
        ("null", "localhost:8765", False),
        ("http://rebound.test:8765", "rebound.test:8765", False),
        (None, "rebound.test:8765", False),
    ],
)
def test_which_pages_get_in(origin, host, admitted):
    assert Origins(["HTTPS://Visuals.example:443/"], "127.0.0.1").admit(origin, host) is admitted
