# The callbacks of an OSC In DAT on port 7000.   streamseg demo --osc 127.0.0.1:7000
# Each phrase turns a Switch TOP named switch1, beside the DAT, to its next input.


def onReceiveOSC(dat, rowIndex, message, byteData, timeStamp, address, args, peer):
    if address == "/streamseg/boundary/phrase":
        switch = dat.parent().op("switch1")
        switch.par.index = args[0] % len(switch.inputs)
