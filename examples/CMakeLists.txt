if(NEARWISE_TESTS)
  add_executable(example_colleagues colleagues.cpp)
  target_link_libraries(example_colleagues PRIVATE nearwise::nearwise)
  add_test(NAME example_colleagues COMMAND example_colleagues)
  set_tests_properties(example_colleagues PROPERTIES PASS_REGULAR_EXPRESSION
                       "^Alice: Dave, 0.99376\nBob: Carol, 0.90782\nCarol: Bob, 0.90782\nDave: Alice, 0.99376\n$")
endif()
