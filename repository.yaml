name: wsbridge
