// A bell for each phrase, a step higher each time.   streamseg demo --osc 127.0.0.1:57120
// Boot the server first to hear it.
(
OSCdef(\phrase, { |message|
    var count = message[1], stream = message[2];
    "%: phrase %".format(stream, count).postln;
    if(Server.default.serverRunning) { (degree: count % 8, octave: 6, sustain: 2).play };
}, '/streamseg/boundary/phrase');
)
