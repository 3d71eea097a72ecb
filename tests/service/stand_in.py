"""A stand-in for python-rtmidi 1.5.8 on ALSA, CoreMIDI and Windows, after RtMidi's source.

A connection belongs to one device as it was plugged in, and dies with it without a word.
"""

from types import SimpleNamespace

CORE_MIDI, ALSA, WINDOWS = 1, 2, 4
GUESSED_ENCODINGS = {CORE_MIDI: "macroman", ALSA: "utf-8", WINDOWS: "latin1"}


class RtMidiError(Exception):
    pass


class Device:
    def __init__(self, name):
        self.name, self.connections, self.received = name, [], []

    def play(self, message):
        for connection in self.connections:
            if connection.callback:
                connection.callback((list(message), 0.0), None)


class Midi:
    def __init__(self, machine, inputs):
        if not machine.running:
            raise RtMidiError("error creating ALSA sequencer client object.")
        self.machine, self.devices = machine, machine.inputs if inputs else machine.outputs
        self.device = self.callback = self.name = None
        machine.clients.append(self)

    def get_ports(self, encoding="auto"):
        api, names = self.machine.api, [device.name for device in self.devices]
        if api == WINDOWS:
            names = [f"{name} {place}" for place, name in enumerate(names)]
        encoding = GUESSED_ENCODINGS[api] if encoding == "auto" else encoding
        return [name.encode().decode(encoding, "ignore") for name in names]

    def open_port(self, place, name):
        device = self.devices[place]
        if self.machine.api == WINDOWS and device.connections:
            raise RtMidiError("error creating Windows MM MIDI input port.")
        self.device, self.name = device, name
        device.connections.append(self)

    def open_virtual_port(self, name):
        if self.machine.api == WINDOWS:
            raise NotImplementedError

    def ignore_types(self, **types):
        pass

    def set_callback(self, callback):
        self.callback = callback

    def cancel_callback(self):
        self.callback = None

    def send_message(self, message):
        if self.device:
            self.device.received.append(message)

    def close_port(self):
        if self.device:
            self.device.connections.remove(self)
        self.device = None

    def delete(self):
        self.machine.clients.remove(self)


class Machine:
    """It takes the place of the module `rtmidi`."""

    RtMidiError = RtMidiError
    _rtmidi = SimpleNamespace(__file__="")

    def __init__(self, api):
        self.api, self.running = api, True
        self.inputs, self.outputs, self.clients = [], [], []

    def plug(self, name, *, output=False):
        (devices := self.outputs if output else self.inputs).append(Device(name))
        return devices[-1]

    def unplug(self, device):
        (self.inputs if device in self.inputs else self.outputs).remove(device)

    def alsa_clients(self):
        """As the kernel lists them."""
        lines = []
        for number, client in enumerate(self.clients, 128):
            lines.append(f'Client {number} : "streamseg" [User Legacy]')
            if client.device:
                lines.append(f'  Port   0 : "{client.name}" (-We-) [Out]')
            if client.device in self.inputs:
                lines.append("    Connected From: 20:0")
            elif client.device in self.outputs:
                lines.append("    Connecting To: 20:0[r:0]")
        return "\n".join([*lines, "  Output pool :", ""])

    def get_compiled_api(self):
        return [self.api]

    def get_api_display_name(self, api):
        return "the stand-in"

    def MidiIn(self, api, name):
        return Midi(self, inputs=True)

    def MidiOut(self, api, name):
        return Midi(self, inputs=False)
