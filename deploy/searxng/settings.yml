use_default_settings: true
search:
  formats: [html, json]
server:
  limiter: false # it allows four JSON requests an hour, and only Searchwell can reach this instance
