# What the simulated models say. Delete this file once the bundles name real ones.
rules:
  - {when: {user: open}, say: "We are open from 9:00 to 18:00."}
  - {when: {user: return}, say: "Yes, you can return it within 30 days."}
  - {when: {user: delivery}, say: "Delivery is free and takes 2 to 5 days."}
  - {say: "Sorry, there are no discount codes."}
