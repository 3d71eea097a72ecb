// A new drum for each phrase.   streamseg demo --midi-out cues
// Controller 104 holds the count of phrases, which Strudel gives from 0 to 1.
const cc = await midin('cues')
s("bd*2, hh*8").n(cc(104).range(0, 127).round())
