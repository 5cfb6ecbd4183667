tickwire_test(fabric_capture_frames test_frames.c USES tw_fabric)
tickwire_test(fabric_capture_sequence test_sequence.c USES tw_fabric)
