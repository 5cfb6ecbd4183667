tickwire_test(test_venue_machine test_machine.c USES test_desk test_wire)
tickwire_test(test_venue_simulation test_simulation.c USES test_desk)
tickwire_test(test_unheard_firing test_unheard_firing.c USES test_desk test_wire)
