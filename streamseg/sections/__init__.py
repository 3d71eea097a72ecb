"""Where the music changes on a larger scale than the phrase, from notes or from sound alike."""
