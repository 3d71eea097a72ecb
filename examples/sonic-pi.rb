# A bell for each phrase.   streamseg demo --osc 127.0.0.1:4560
live_loop :phrases do
  use_real_time
  count, _stream = sync "/osc*/streamseg/boundary/phrase"
  synth :pretty_bell, note: scale(:g4, :major_pentatonic)[count], release: 2
end
